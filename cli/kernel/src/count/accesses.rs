//! Makes loads and stores report their addresses. A load that a compiler would not repeat is counted once.

use super::{Access, Counting, Direction, SiteKind, Space};
use crate::rewrite::expressions::{ASSIGNMENT, operand};
use crate::rewrite::{Lvalue, expressions};
use crate::syntax::builtins::{Effect, effect};
use crate::syntax::{
    AddressSpace, Expression, ExpressionKind as Kind, Node, Place, Type, TypeKind, VariableId,
};
use std::ops::Range;

/// The most loads that are remembered.
const MAX_LOADED: usize = 64;

/// A load whose value a compiler still has.
pub(super) struct Loaded {
    pub site: usize,
    block: usize,
    space: AddressSpace,
    /// The object, and the variables that it is spelt with.
    text: String,
    variables: Vec<VariableId>,
}

/// Whether evaluating an expression twice is the same as evaluating it once.
pub(super) fn is_pure(expression: &Expression) -> bool {
    Node::Expression(expression).expressions().all(|it| match &it.kind {
        Kind::Assign(..) | Kind::Step { .. } | Kind::Call(..) | Kind::Statements(_) => false,
        Kind::BuiltinCall(name, arguments) => effect(name, arguments) == Effect::None,
        _ => !it.ty.qualifiers.is_volatile,
    })
}

fn variables(expression: &Expression) -> impl Iterator<Item = VariableId> {
    let all = Node::Expression(expression).expressions();
    all.filter_map(|it| if let Kind::Variable(id) = it.kind { Some(id) } else { None })
}

/// None for private memory. What a generic pointer reaches is counted if it turns out to be global.
pub(super) fn space_of(ty: &Type) -> Option<Space> {
    match ty.space()? {
        AddressSpace::Global | AddressSpace::Generic => Some(Space::Global),
        AddressSpace::Local => Some(Space::Local),
        AddressSpace::Constant => Some(Space::Constant),
        AddressSpace::Private => None,
    }
}

impl Access {
    /// Makes it use these bytes of an object with this alignment.
    fn cover(&mut self, bytes: Range<u64>, alignment: u64) {
        (self.offset, self.size) = (bytes.start as u32, (bytes.end - bytes.start) as u32);
        self.alignment = 1 << (alignment | bytes.start).trailing_zeros().min(16);
    }

    fn bytes(&self) -> Range<u64> {
        self.offset.into()..u64::from(self.offset) + u64::from(self.size)
    }
}

impl Counting<'_> {
    /// Prints an address if `is_address`, and otherwise whatever is being printed.
    pub(super) fn addressing<T>(
        &mut self,
        is_address: bool,
        print: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.skips_integers;
        self.skips_integers |= is_address;
        let result = print(self);
        self.skips_integers = outer;
        result
    }

    pub(super) fn forget_variable(&mut self, id: VariableId) {
        self.loaded.retain(|it| !it.variables.contains(&id));
    }

    /// An access of `size` bytes through a pointer or to an lvalue, for the caller to complete.
    pub(super) fn access(
        &self,
        through: &Expression,
        space: Space,
        direction: Direction,
        size: u64,
    ) -> Access {
        let is_array = |id: &VariableId| self.program[*id].ty.pointee().is_some();
        let variable = through.root().ok().filter(|&id| !self.program[id].ty.is_pointer());
        let array = variable.or_else(|| variables(through).find(is_array));
        // NVIDIA's driver reads a `constant` argument as global memory.
        let is_argument = space == Space::Constant && variable.is_none();
        Access {
            space: if is_argument { Space::Global } else { space },
            direction,
            offset: 0,
            size: size as u32,
            alignment: size as u32,
            text: self.quote(through),
            array: array.map(|id| self.program[id].name.to_string()),
            within: None,
            row_length: None,
            function: None,
            is_uniform: false,
        }
    }

    /// A pointer to `pointee` that reports itself as a new site when it is evaluated.
    pub(super) fn reporting(
        &mut self,
        place: Place,
        access: Access,
        pointee: &Type,
        pointer: &str,
    ) -> String {
        let (site, space) = (self.site(place, SiteKind::Access(access)), pointee.space());
        self.has_generic_access |= space == Some(AddressSpace::Generic);
        let (ty, space) =
            (self.program.declare(&pointee.pointer(), ""), space.map_or("", AddressSpace::name));
        format!("({ty})__ct_{space}(__ct, {site}, {}, {pointer})", self.key())
    }

    /// The size of the struct or the vector of which an lvalue is a part, or that it is.
    fn enclosing_size(&self, lvalue: &Lvalue) -> Option<u64> {
        let mut part = lvalue.object;
        while let Kind::Member(base, _) = &part.kind {
            part = base;
        }
        let is_compound =
            matches!(part.ty.kind, TypeKind::Record(_)) || !std::ptr::eq(part, lvalue.whole);
        self.program.size_of(&part.ty).filter(|_| is_compound)
    }

    fn reported(
        &mut self,
        lvalue: &Lvalue,
        space: Space,
        direction: Direction,
        bytes: Range<u64>,
    ) -> String {
        let object = lvalue.object;
        let mut access = self.access(lvalue.whole, space, direction, 0);
        access.cover(bytes, self.program.alignment_of(&object.ty).unwrap_or(1));
        access.within = self.enclosing_size(lvalue).map(|it| it as u32);
        if let Kind::Index(row, _) = &object.kind
            && let (Kind::Index(..), TypeKind::Array(_, length)) = (&row.kind, &row.ty.kind)
        {
            access.row_length = *length;
        }
        let (selection, address) = (lvalue.selection(self), lvalue.address(self));
        format!("(*{}){selection}", self.reporting(object.place, access, &object.ty, &address))
    }

    /// Whether an earlier load has the bytes. One in the same block is widened to them, as compilers merge
    /// the loads of a vector's components.
    fn is_loaded(&mut self, object: &Expression, bytes: &Range<u64>) -> bool {
        let text = self.program.quote(object);
        let is_same =
            |it: &&Loaded| it.text == text && variables(object).eq(it.variables.iter().copied());
        let Some(loaded) = self.loaded.iter().rfind(is_same) else { return false };
        let SiteKind::Access(access) = &mut self.counted.sites[loaded.site].kind else {
            return false;
        };
        let own = access.bytes();
        let both = own.start.min(bytes.start)..own.end.max(bytes.end);
        if both != own && loaded.block == self.block {
            access.cover(both.clone(), self.program.alignment_of(&object.ty).unwrap_or(1));
        }
        both == access.bytes()
    }

    /// An lvalue that is not private, with its space and the bytes that cover what is used of it.
    fn in_memory<'e>(&self, expression: &'e Expression) -> Option<(Lvalue<'e>, Space, Range<u64>)> {
        let (space, lvalue) = (space_of(&expression.ty)?, Lvalue::of(self.program, expression)?);
        let bytes = lvalue.bytes.first()?.start..lvalue.bytes.last()?.end;
        // A compiler knows the value of a constant that is not in an array.
        let is_known = space == Space::Constant && matches!(lvalue.object.kind, Kind::Variable(_));
        (!bytes.is_empty() && !is_known).then_some((lvalue, space, bytes))
    }

    /// None unless the expression is a load that counts. `used` are the bytes that matter, if not all do.
    pub(super) fn load(
        &mut self,
        expression: &Expression,
        used: Option<Range<u64>>,
    ) -> Option<String> {
        self.note_private_array(expression);
        let (lvalue, space, bytes) = self.in_memory(expression)?;
        let (object, bytes) = (lvalue.object, used.unwrap_or(bytes));
        let is_repeatable = is_pure(object);
        if is_repeatable && self.is_loaded(object, &bytes) {
            return None;
        }
        self.counted.needs_all_groups |= space == Space::Global && object.ty.qualifiers.is_volatile;
        let text = self.reported(&lvalue, space, Direction::Load, bytes);
        if let Some(space) = object.ty.space().filter(|_| is_repeatable) {
            let (site, text) = (self.counted.sites.len() - 1, self.program.quote(object));
            self.loaded.drain(..self.loaded.len().saturating_sub(MAX_LOADED));
            self.loaded.push(Loaded {
                site,
                block: self.block,
                space,
                text,
                variables: variables(object).collect(),
            });
        }
        Some(text)
    }

    /// Forgets the loads that a store to an lvalue may change.
    fn forget(&mut self, target: &Expression) {
        match (target.root(), target.ty.space()) {
            (Ok(id), Some(AddressSpace::Private)) => self.forget_variable(id),
            (_, Some(AddressSpace::Local)) => self
                .loaded
                .retain(|it| matches!(it.space, AddressSpace::Global | AddressSpace::Constant)),
            _ => self.loaded.clear(),
        }
    }

    /// An assignment, an increment or a decrement.
    pub(super) fn assignment(&mut self, expression: &Expression) -> String {
        let (target, reads) = match &expression.kind {
            Kind::Assign(operator, target, _) => (target, operator.is_some()),
            Kind::Step { target, .. } => (target, true),
            _ => return expressions::value(self, expression),
        };
        let Some((lvalue, space, bytes)) = self.in_memory(target) else {
            let text =
                self.addressing(target.ty.is_pointer(), |it| expressions::value(it, expression));
            self.forget(target);
            return text;
        };
        let [before, after] = match &expression.kind {
            Kind::Assign(operator, _, value) => {
                let symbol = operator.map_or("", |it| it.symbol());
                [String::new(), format!(" {symbol}= {}", operand(self, value, ASSIGNMENT))]
            }
            Kind::Step { is_increment, is_prefix, .. } => {
                let symbol = if *is_increment { "++" } else { "--" }.to_owned();
                if *is_prefix { [symbol, String::new()] } else { [String::new(), symbol] }
            }
            _ => Default::default(),
        };
        let reads = reads && !(is_pure(lvalue.object) && self.is_loaded(lvalue.object, &bytes));
        let direction = if reads { Direction::Update } else { Direction::Store };
        let text = self.reported(&lvalue, space, direction, bytes);
        self.forget(target);
        format!("({before}{text}{after})")
    }

    /// The bytes that cover the fields of a private struct which its function names. None if it uses the
    /// struct whole. A compiler loads no more than those into it.
    pub(super) fn used_fields(&self, id: VariableId) -> Option<Range<u64>> {
        let TypeKind::Record(record) = self.program[id].ty.kind else { return None };
        let is_it = |it: &Expression| matches!(it.kind, Kind::Variable(own) if own == id);
        let (mut whole, mut fields) = (0, Vec::new());
        for expression in self.program[self.function].expressions() {
            whole += usize::from(is_it(expression));
            if let Kind::Member(base, index) = &expression.kind
                && is_it(base)
            {
                let field = &self.program[record].fields[*index as usize];
                fields.push(field.offset..field.offset + self.program.size_of(&field.ty)?);
            }
        }
        let all = fields
            .iter()
            .cloned()
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        all.filter(|it| whole == fields.len() && !it.is_empty())
    }

    /// Notes a subscript of a private array that is not constant, which may keep the array out of registers.
    pub(super) fn note_private_array(&mut self, expression: &Expression) {
        if let Kind::Index(base, index) = &expression.kind
            && base.ty.is_array()
            && base.ty.space() == Some(AddressSpace::Private)
            && self.program.integer_value(index).is_none()
            && let Ok(id) = base.root()
        {
            let variable = &self.program[id];
            let size = self.program.size_of(&variable.ty).unwrap_or(0);
            let is_known = |id| self.unrolled.contains(&id) || self.program[id].constant.is_some();
            let varies = !variables(index).all(is_known) || variables(index).next().is_none();
            let arrays = &mut self.work(expression.place).private_arrays;
            arrays.entry(variable.name.to_string()).or_insert((size, false)).1 |= varies;
        }
    }
}
