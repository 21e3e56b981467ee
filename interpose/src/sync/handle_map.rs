//! A map from handles to state, without locks: a tree that branches on the handle's hash. Entries
//! are never removed. Drivers reuse addresses, so it grows only with the objects alive at once.

use once_cell::race::OnceBox;

const ROOT_BITS: u32 = 8;
const BRANCH_BITS: u32 = 2;

struct Node<T> {
    key: usize,
    value: T,
    children: [OnceBox<Node<T>>; 1 << BRANCH_BITS],
}

pub struct HandleMap<T>([OnceBox<Node<T>>; 1 << ROOT_BITS]);

impl<T> Default for HandleMap<T> {
    fn default() -> Self {
        Self([const { OnceBox::new() }; _])
    }
}

/// The bits that choose the way to a key, from the top.
struct Path(usize);

impl Path {
    fn to(key: usize) -> Self {
        Self(key.wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    fn next(&mut self, bits: u32) -> usize {
        self.0 = self.0.rotate_left(bits);
        self.0 & ((1 << bits) - 1)
    }
}

impl<T: Default> HandleMap<T> {
    #[inline]
    pub fn get(&self, key: usize) -> Option<&T> {
        let mut path = Path::to(key);
        let mut node = self.0[path.next(ROOT_BITS)].get()?;
        while node.key != key {
            node = node.children[path.next(BRANCH_BITS)].get()?;
        }
        Some(&node.value)
    }

    /// The entry for `key`, which is the old one if the handle has been used before.
    pub fn entry(&self, key: usize) -> &T {
        let new = || Box::new(Node { key, value: T::default(), children: Default::default() });
        let mut path = Path::to(key);
        let mut node = self.0[path.next(ROOT_BITS)].get_or_init(new);
        while node.key != key {
            node = node.children[path.next(BRANCH_BITS)].get_or_init(new);
        }
        &node.value
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        let mut unvisited: Vec<_> = self.0.iter().filter_map(OnceBox::get).collect();
        std::iter::from_fn(move || {
            let node = unvisited.pop()?;
            unvisited.extend(node.children.iter().filter_map(OnceBox::get));
            Some(&node.value)
        })
    }
}
