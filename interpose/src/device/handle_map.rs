//! A map from handles to state, without locks. Entries are never removed: drivers reuse addresses,
//! so it grows only with the objects that are alive at once.

use once_cell::race::OnceBox;

const BUCKETS: usize = 256;

struct Node<T> {
    key: usize,
    value: T,
    next: OnceBox<Node<T>>,
}

pub struct HandleMap<T>([OnceBox<Node<T>>; BUCKETS]);

impl<T> Default for HandleMap<T> {
    fn default() -> Self {
        Self([const { OnceBox::new() }; BUCKETS])
    }
}

impl<T: Default> HandleMap<T> {
    fn bucket(&self, key: usize) -> &OnceBox<Node<T>> {
        &self.0[key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - BUCKETS.ilog2())]
    }

    pub fn get(&self, key: usize) -> Option<&T> {
        let mut chain = std::iter::successors(self.bucket(key).get(), |node| node.next.get());
        chain.find(|node| node.key == key).map(|node| &node.value)
    }

    /// The entry for `key`, which is the old one if the handle has been used before.
    pub fn entry(&self, key: usize) -> &T {
        let mut link = self.bucket(key);
        loop {
            let node = link
                .get_or_init(|| Box::new(Node { key, value: T::default(), next: OnceBox::new() }));
            if node.key == key {
                return &node.value;
            }
            link = &node.next;
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        let chain = |first| std::iter::successors(first, |node: &&Node<T>| node.next.get());
        self.0
            .iter()
            .filter_map(OnceBox::get)
            .flat_map(move |first| chain(Some(first)))
            .map(|node| &node.value)
    }
}
