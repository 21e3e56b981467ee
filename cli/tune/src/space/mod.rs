//! The variants that the flags describe for one launch. A point of the space has a position on each axis: one
//! for each `-D`, and then the source, the options and the local size.

mod expression;
mod flags;
mod local_sizes;
mod sizes;

pub use flags::SpaceFlags;
pub use local_sizes::Limits;

use crate::search::Domain;
use crate::subject::Subject;
use crate::variant::Variant;
use anyhow::{Result, bail, ensure};
use collector::overrides::ProgramChange;
use expression::Expression;
use flags::{Define, SourceFile};
use replay::session::LaunchSession;
use sizes::{SizeRules, Sizes};

/// A `-D`, with what the program makes of it.
#[derive(Clone)]
struct Parameter {
    /// Otherwise only the sizes use it, and it needs no build.
    is_macro: bool,
    captured: Option<String>,
}

pub struct Space {
    defines: Vec<Define>,
    parameters: Vec<Parameter>,
    sources: Vec<Option<SourceFile>>,
    options: Vec<String>,
    /// An empty one leaves the choice to the driver.
    locals: Vec<Vec<Expression>>,
    /// The positions of those that are no plain numbers, and so may come out the same as another.
    computed_locals: usize,
    rules: SizeRules,
    limits: Limits,
    offset: Vec<u64>,
}

fn fixed(sizes: &[u64]) -> Vec<Expression> {
    sizes.iter().map(|&it| Expression::Number(it as i64)).collect()
}

impl Space {
    pub fn new(flags: &SpaceFlags, subject: &Subject, session: &mut LaunchSession) -> Result<Self> {
        let mut sources: Vec<_> = flags.source.iter().cloned().map(Some).collect();
        sources.extend(sources.is_empty().then_some(None));
        let mut space = Self {
            defines: flags.defines.clone(),
            parameters: Vec::new(),
            sources,
            options: flags.option_sets(),
            locals: Vec::new(),
            computed_locals: 0,
            rules: SizeRules::new(flags, subject)?,
            limits: Limits::of(session)?,
            offset: subject.launch().sizes[0].clone(),
        };
        for text in &flags.local {
            let is_auto = text.trim().eq_ignore_ascii_case("auto");
            space.locals.push(if is_auto {
                Vec::new()
            } else {
                space.rules.parse_sizes("--local", text)?
            });
        }
        for (position, Define { name, .. }) in flags.defines.iter().enumerate() {
            let is_macro = space.is_macro(subject, position, session)?;
            let captured = subject.macros.get(name).map(|it| it.body.clone());
            space.parameters.push(Parameter { is_macro, captured });
        }
        space.computed_locals = space.locals.len();
        if flags.local.is_empty() {
            let original = session.original()?;
            let is_size_required = session.resources(original)?.required_group.is_some();
            space.choose_locals(flags, subject, is_size_required);
        }
        if space.options.len() > 1 {
            let mut variant = space.with_source(0);
            variant.program.add_options.clone_from(&space.options[1]);
            crate::subject::program_of(&subject.slice, &variant)?;
        }
        Ok(space)
    }

    fn with_source(&self, position: usize) -> Variant {
        let file = self.sources[position].as_ref();
        let program =
            ProgramChange { source: file.map(|it| it.text.clone()), ..Default::default() };
        Variant { source_file: file.map(|it| it.path.clone()), program, ..Variant::default() }
    }

    /// Whether a program uses a `-D`. Fails if nothing does, or if its values would not reach the kernel.
    fn is_macro(
        &self,
        subject: &Subject,
        position: usize,
        session: &mut LaunchSession,
    ) -> Result<bool> {
        let (Define { name, values, .. }, mut is_macro) = (&self.defines[position], false);
        for mut variant in (0..self.sources.len()).map(|it| self.with_source(it)) {
            if subject.mentions(&variant, name)? {
                variant.program.defines.insert(name.clone(), values[0].clone());
                subject.check_reaches(&variant, name, session)?;
                is_macro = true;
            }
        }
        if !is_macro && !self.rules.uses(position, &self.locals) {
            let why = subject.part().why_no_source().filter(|_| self.sources[0].is_none());
            why.map_or(Ok(()), |why| bail!("-D {name} needs its source, and {why}"))?;
            bail!("-D {name} changes nothing: neither its program nor an expression has that name");
        }
        Ok(is_macro)
    }

    /// The captured local size, with each side that equals a macro's captured value tied to that macro.
    fn tied_local(&self, captured: &[u64]) -> Vec<Expression> {
        let mut taken = Vec::new();
        let each = captured.iter().map(|&side| {
            let is_equal = |it: &usize| {
                self.parameters[*it].captured.as_deref().and_then(flags::integer)
                    == Some(side as i64)
            };
            let equal: Vec<_> =
                (0..self.defines.len()).filter(is_equal).filter(|_| side > 1).collect();
            let chosen = equal.iter().find(|it| !taken.contains(*it)).or(equal.first()).copied();
            taken.extend(chosen);
            chosen.and_then(|it| self.rules.variable(it)).unwrap_or(Expression::Number(side as i64))
        });
        each.collect()
    }

    fn choose_locals(&mut self, flags: &SpaceFlags, subject: &Subject, is_size_required: bool) {
        let [_, global, captured] = &subject.launch().sizes;
        let depends = subject.may_depend_on_groups;
        let has_macros = self.parameters.iter().any(|it| it.is_macro);
        if is_size_required || (depends && has_macros) {
            self.locals = vec![self.tied_local(captured), fixed(captured)];
            return self.computed_locals = 2;
        }
        let sides: Vec<_> =
            global.iter().map(|&it| Some(it).filter(|_| flags.global.is_none())).collect();
        let mut all = local_sizes::candidates(&sides, &self.limits);
        // The driver's choice may change, and the expressions could not tell what it is.
        let may_leave = !depends
            && flags.global.is_none()
            && flags.conditions.is_empty()
            && flags.source.is_empty();
        let others = [Some(captured.clone()), may_leave.then(Vec::new)];
        others.into_iter().flatten().for_each(|it| all.extend((!all.contains(&it)).then_some(it)));
        self.locals = all.iter().map(|it| fixed(it)).collect();
    }

    /// The same variants for another launch of the kernel.
    pub fn for_launch(&self, flags: &SpaceFlags, subject: &Subject) -> Result<Self> {
        let rules = SizeRules::new(flags, subject)?;
        ensure!(rules.names == self.rules.names, "it has other arguments");
        let dimensions = subject.launch().sizes[1].len();
        ensure!(
            self.locals.iter().all(|it| [0, dimensions].contains(&it.len())),
            "it has other dimensions"
        );
        Ok(Self {
            defines: self.defines.clone(),
            parameters: self.parameters.clone(),
            sources: self.sources.clone(),
            options: self.options.clone(),
            locals: self.locals.clone(),
            computed_locals: 0,
            rules,
            limits: self.limits,
            offset: subject.launch().sizes[0].clone(),
        })
    }

    /// The captured value of each `-D` that has one.
    pub fn captured_defines(&self) -> Vec<(String, String)> {
        let each = self.defines.iter().zip(&self.parameters);
        each.filter_map(|(define, it)| Some((define.name.clone(), it.captured.clone()?))).collect()
    }

    /// How many programs its variants need at most.
    pub fn builds(&self) -> usize {
        let macros = self.defines.iter().zip(&self.parameters).filter(|it| it.1.is_macro);
        macros.fold(self.sources.len() * self.options.len(), |all, it| {
            all.saturating_mul(it.0.values.len())
        })
    }

    /// None for a point that the flags exclude, or that repeats an earlier one.
    fn sizes(&self, point: &[usize]) -> Option<Sizes> {
        let (values, choice) = (self.rules.values(&self.defines, point), point[point.len() - 1]);
        let local = self.rules.local(&self.locals[choice], &values)?;
        let mut earlier = self.locals[..choice.min(self.computed_locals)].iter();
        let is_repeat = earlier.any(|it| self.rules.local(it, &values).as_ref() == Some(&local));
        self.rules.sizes(local, values).filter(|_| !is_repeat)
    }

    /// The variant at a point, with the reason why a driver would refuse its sizes.
    pub fn variant(&self, point: &[usize]) -> Option<(Variant, Option<&'static str>)> {
        let (sizes, &[.., source, options, _]) = (self.sizes(point)?, point) else { return None };
        let mut variant = self.with_source(source);
        variant.program.add_options.clone_from(&self.options[options]);
        let mut is_captured_program = variant.program.is_empty();
        for ((define, parameter), &choice) in self.defines.iter().zip(&self.parameters).zip(point) {
            let (name, value) = (define.name.clone(), define.values[choice].clone());
            if parameter.is_macro {
                is_captured_program &= parameter.captured.as_ref() == Some(&value);
                variant.program.defines.insert(name.clone(), value.clone());
            }
            variant.defines.push((name, value));
        }
        if is_captured_program {
            variant.program.defines.clear();
        }
        let refusal = self.rules.refusal(&sizes, &self.limits);
        variant.sizes = [self.offset.clone(), sizes.global, sizes.local];
        variant.local_arguments = sizes.local_arguments;
        Some((variant, refusal))
    }

    /// Whether the flags describe a point, but a driver would refuse its sizes.
    pub fn is_refused(&self, point: &[usize]) -> bool {
        self.sizes(point).is_some_and(|it| self.rules.refusal(&it, &self.limits).is_some())
    }
}

impl Domain for Space {
    fn axes(&self) -> Vec<usize> {
        let others = [self.sources.len(), self.options.len(), self.locals.len()];
        self.defines.iter().map(|it| it.values.len()).chain(others).collect()
    }

    fn features(&self, point: &[usize]) -> Option<Vec<f32>> {
        let sizes =
            self.sizes(point).filter(|it| self.rules.refusal(it, &self.limits).is_none())?;
        let side = |at: usize| sizes.local.get(at).copied().unwrap_or(1);
        let totals = [
            side(0),
            side(1),
            side(2),
            sizes::work_items(&sizes.local),
            sizes::work_items(&sizes.global),
        ];
        let positions = point[..point.len() - 1].iter().map(|&it| it as f32);
        Some(positions.chain(totals.map(|it| (it as f32).log2())).collect())
    }
}
