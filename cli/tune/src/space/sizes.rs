//! Works out a variant's sizes from the values of its macros.

use super::expression::Expression;
use super::flags::{Define, SpaceFlags, integer};
use super::local_sizes::Limits;
use crate::subject::Subject;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;

/// The variables that come first. The macros of `-D` follow them.
const BUILT_IN: [&str; 6] = ["global0", "global1", "global2", "local0", "local1", "local2"];

/// A variant's global size, local size and `local` arguments.
#[derive(Clone, PartialEq)]
pub struct Sizes {
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub local_arguments: BTreeMap<usize, u64>,
}

/// The expressions of the flags, for one launch.
pub struct SizeRules {
    pub names: Vec<String>,
    /// The values of `names` in the captured launch.
    captured_values: Vec<i64>,
    /// For each `-D`, its position in `names` if its values are integers.
    positions: Vec<Option<usize>>,
    captured: Sizes,
    global: Option<Vec<Expression>>,
    conditions: Vec<Expression>,
    local_arguments: BTreeMap<usize, Expression>,
}

fn evaluate(sizes: &[Expression], values: &[i64]) -> Option<Vec<u64>> {
    let each = sizes.iter().map(|it| u64::try_from(it.evaluate(values)?).ok().filter(|&it| it > 0));
    each.collect()
}

/// The work-items of a work-group.
pub fn work_items(local: &[u64]) -> u64 {
    local.iter().fold(1, |all, side| all.saturating_mul(*side))
}

impl SizeRules {
    pub fn new(flags: &SpaceFlags, subject: &Subject) -> Result<Self> {
        let [_, global, local] = subject.launch().sizes.clone();
        let sides =
            [&global, &local].map(|it| [0, 1, 2].map(|at| it.get(at).map_or(1, |&it| it as i64)));
        let mut known: Vec<_> =
            BUILT_IN.map(String::from).into_iter().zip(sides.concat()).collect();
        let mut positions = Vec::new();
        for Define { name, integers, .. } in &flags.defines {
            positions.push(integers.as_ref().map(|_| known.len()));
            known.extend(integers.as_ref().map(|_| (name.clone(), 0)));
        }
        known.extend(subject.integer_arguments().into_iter().map(|(_, name, value)| (name, value)));
        let macros = subject
            .macros
            .iter()
            .filter(|(name, _)| flags.defines.iter().all(|it| it.name != **name));
        known.extend(macros.filter_map(|(name, it)| Some((name.clone(), integer(&it.body)?))));
        let (names, captured_values) = known.into_iter().unzip();
        let captured = Sizes {
            global,
            local,
            local_arguments: subject.local_arguments().into_iter().collect(),
        };
        let mut rules = Self {
            names,
            captured_values,
            positions,
            captured,
            global: None,
            conditions: Vec::new(),
            local_arguments: BTreeMap::new(),
        };
        rules.global =
            flags.global.as_ref().map(|it| rules.parse_sizes("--global", it)).transpose()?;
        for text in &flags.conditions {
            let all = Expression::list(text, &rules.names)
                .with_context(|| format!("--where {text:?}"))?;
            rules.conditions.extend(all);
        }
        for text in &flags.local_arg {
            let (index, size) = rules
                .parse_argument(text, subject)
                .with_context(|| format!("--local-arg {text:?}"))?;
            rules.local_arguments.insert(index, size);
        }
        Ok(rules)
    }

    fn parse_argument(&self, text: &str, subject: &Subject) -> Result<(usize, Expression)> {
        let (name, size) =
            text.split_once('=').context("give a name and a size, as in tile=4*local0")?;
        let is_it = |index: &&usize| {
            [subject.launch().argument_name(**index), index.to_string()]
                .contains(&name.trim().into())
        };
        let index = self.captured.local_arguments.keys().find(is_it);
        let index = index.with_context(|| format!("the kernel has no `local` argument {name}"))?;
        let mut sizes = Expression::list(size, &self.names)?;
        ensure!(sizes.len() == 1, "give one number of bytes");
        Ok((*index, sizes.remove(0)))
    }

    pub fn parse_sizes(&self, flag: &str, text: &str) -> Result<Vec<Expression>> {
        let sizes =
            Expression::list(text, &self.names).with_context(|| format!("{flag} {text:?}"))?;
        let count = self.captured.global.len();
        ensure!(
            sizes.len() == count,
            "{flag} {text:?} needs as many sizes as the launch has dimensions, {count}, with commas between them"
        );
        Ok(sizes)
    }

    /// Whether the sizes or the conditions depend on a `-D`, by its position among those.
    pub fn uses(&self, define: usize, local: &[Vec<Expression>]) -> bool {
        let own = self
            .global
            .iter()
            .flatten()
            .chain(&self.conditions)
            .chain(self.local_arguments.values());
        let mut all = own.chain(local.iter().flatten());
        self.positions[define].is_some_and(|position| all.any(|it| it.uses(position)))
    }

    /// The variable of a `-D`, if its values are integers.
    pub fn variable(&self, define: usize) -> Option<Expression> {
        self.positions[define].map(Expression::Variable)
    }

    /// The variables' values when each `-D` has the value at its position in `choices`.
    pub fn values(&self, defines: &[Define], choices: &[usize]) -> Vec<i64> {
        let mut values = self.captured_values.clone();
        for ((define, position), &choice) in defines.iter().zip(&self.positions).zip(choices) {
            if let Some((integers, position)) = define.integers.as_ref().zip(*position) {
                values[position] = integers[choice];
            }
        }
        values
    }

    pub fn local(&self, sizes: &[Expression], values: &[i64]) -> Option<Vec<u64>> {
        evaluate(sizes, values)
    }

    /// None if `--where` excludes the variant, or if a size is not positive.
    pub fn sizes(&self, local: Vec<u64>, mut values: Vec<i64>) -> Option<Sizes> {
        (0..3).for_each(|at| values[3 + at] = local.get(at).map_or(1, |&it| it as i64));
        self.conditions
            .iter()
            .all(|it| it.evaluate(&values).is_some_and(|it| it != 0))
            .then_some(())?;
        let global = self
            .global
            .as_ref()
            .map_or(Some(self.captured.global.clone()), |it| evaluate(it, &values))?;
        let mut local_arguments = BTreeMap::new();
        for (&index, &captured) in &self.captured.local_arguments {
            // An argument never shrinks by itself, because it may be a table and not one element for each work-item.
            let grown = match (work_items(&self.captured.local), work_items(&local)) {
                (old, new) if new > old && !self.captured.local.is_empty() => {
                    captured.saturating_mul(new).div_ceil(old).checked_next_multiple_of(4)?
                }
                _ => captured,
            };
            let own = self.local_arguments.get(&index).map(std::slice::from_ref);
            let size = own.map_or(Some(grown), |it| Some(evaluate(it, &values)?[0]))?;
            local_arguments.extend((size != captured).then_some((index, size)));
        }
        Some(Sizes { global, local, local_arguments })
    }

    /// Why a driver would refuse these sizes, if that is plain without asking it.
    pub fn refusal(&self, sizes: &Sizes, limits: &Limits) -> Option<&'static str> {
        let divides = |it: &Sizes| {
            it.global.iter().zip(&it.local).all(|(all, side)| all.is_multiple_of(*side))
        };
        if limits.refuses(&sizes.local) {
            return Some("the work-group is too large for the device");
        }
        // A program that was built for OpenCL 2.0 may have a smaller last work-group.
        (!divides(sizes) && divides(&self.captured))
            .then_some("the local size does not divide the global size")
    }
}
