//! Goes through the nodes of the tree.

use super::{Expression, ExpressionKind, Initializer, Statement, StatementKind};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Expression(&'a Expression),
}

impl Initializer {
    /// In the order of the source.
    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Value(value) => vec![value],
            Self::Components(all) => all.iter().collect(),
            Self::List(all) => all.iter().flat_map(|(_, inner)| inner.expressions()).collect(),
        }
    }
}

impl<'a> Node<'a> {
    /// Calls `each` with the nodes directly below this one, in the order of the source.
    pub fn for_each_child(self, each: &mut impl FnMut(Node<'a>)) {
        use {ExpressionKind as E, StatementKind as S};
        let (expression, statement) = (Node::Expression, Node::Statement);
        match self {
            Self::Expression(it) => match &it.kind {
                E::Literal(_)
                | E::Enumerator(..)
                | E::Variable(_)
                | E::Predefined(_)
                | E::Query(..) => {}
                E::Unary(_, one)
                | E::Dereference(one)
                | E::AddressOf(one)
                | E::Step { target: one, .. }
                | E::Cast(one)
                | E::Member(one, _)
                | E::Swizzle(one, _) => each(expression(one)),
                E::Binary(_, left, right)
                | E::Assign(_, left, right)
                | E::Comma(left, right)
                | E::Index(left, right) => {
                    [left, right].into_iter().for_each(|it| each(expression(it)))
                }
                E::Conditional(test, yes, no) => {
                    [test, yes, no].into_iter().for_each(|it| each(expression(it)))
                }
                E::VectorLiteral(all) | E::Call(_, all) | E::BuiltinCall(_, all) => {
                    all.iter().map(expression).for_each(each)
                }
                E::CompoundLiteral(inner) => {
                    inner.expressions().into_iter().map(expression).for_each(each)
                }
                E::Statements(all) => all.iter().map(statement).for_each(each),
            },
            Self::Statement(it) => match &it.kind {
                S::Label(_) | S::Goto(_) | S::Break | S::Continue | S::Pragma(_) => {}
                S::Expression(one) => each(expression(one)),
                S::Case(value) | S::Return(value) => value.iter().map(expression).for_each(each),
                S::Declaration(_, value) => {
                    value.iter().flat_map(Initializer::expressions).map(expression).for_each(each)
                }
                S::Block(all) => all.iter().map(statement).for_each(each),
                S::If(test, yes, no) => {
                    each(expression(test));
                    [yes].into_iter().chain(no).for_each(|it| each(statement(it)));
                }
                S::Switch(value, body) => {
                    [expression(value), statement(body)].into_iter().for_each(each)
                }
                S::Loop(it) => {
                    let head = it.condition.iter().chain(&it.step).map(expression);
                    it.start
                        .iter()
                        .map(statement)
                        .chain(head)
                        .chain([statement(&it.body)])
                        .for_each(each)
                }
                S::Assembly(it) => {
                    it.outputs.iter().chain(&it.inputs).for_each(|it| each(expression(&it.1)))
                }
            },
        }
    }

    /// This node and all below it, each before its children. It needs no deep stack.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            let from = pending.len();
            node.for_each_child(&mut |child| pending.push(child));
            pending[from..].reverse();
            Some(node)
        })
    }

    /// The expressions among [`Self::descendants`].
    pub fn expressions(self) -> impl Iterator<Item = &'a Expression> {
        self.descendants()
            .filter_map(|node| if let Self::Expression(it) = node { Some(it) } else { None })
    }

    /// The statements among [`Self::descendants`].
    pub fn statements(self) -> impl Iterator<Item = &'a Statement> {
        self.descendants()
            .filter_map(|node| if let Self::Statement(it) = node { Some(it) } else { None })
    }
}

impl super::Function {
    /// All the nodes of its body, each before its children.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.statements().iter().flat_map(|it| Node::Statement(it).descendants())
    }

    /// All the expressions of its body, each before its operands.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.statements().iter().flat_map(|it| Node::Statement(it).expressions())
    }
}
