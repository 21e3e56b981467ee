//! A compact map from objects to values. An application may hold millions of objects with consecutive
//! numbers, so neighbours share a page, and no key is stored.

use crate::Object;
use collector::api::Type;
use rustc_hash::FxHashMap;

const PAGE: u64 = u16::BITS as u64;

/// The values of some objects of one kind, in the order of their numbers.
struct Page<T> {
    /// A bit for each object that has a value.
    present: u16,
    values: Vec<T>,
}

pub struct ObjectMap<T>(FxHashMap<(Type, u64), Page<T>>);

impl<T> Default for ObjectMap<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

#[inline]
fn key(object: Object) -> (Type, u64) {
    (object.kind, object.number / PAGE)
}

#[inline]
fn bit(object: Object) -> u16 {
    1 << (object.number % PAGE)
}

impl<T> Page<T> {
    /// Where the object's value is, or else would be.
    #[inline]
    fn search(&self, object: Object) -> Result<usize, usize> {
        let position = (self.present & (bit(object) - 1)).count_ones() as usize;
        if self.present & bit(object) != 0 { Ok(position) } else { Err(position) }
    }
}

impl<T> ObjectMap<T> {
    #[inline]
    pub fn get(&self, object: Object) -> Option<&T> {
        let page = self.0.get(&key(object))?;
        page.values.get(page.search(object).ok()?)
    }

    #[inline]
    pub fn get_mut(&mut self, object: Object) -> Option<&mut T> {
        let page = self.0.get_mut(&key(object))?;
        page.search(object).ok().map(|position| &mut page.values[position])
    }

    pub fn insert(&mut self, object: Object, value: T) {
        let empty = || Page { present: 0, values: Vec::with_capacity(1) };
        let page = self.0.entry(key(object)).or_insert_with(empty);
        match page.search(object) {
            Ok(position) => page.values[position] = value,
            Err(position) => page.values.insert(position, value),
        }
        page.present |= bit(object);
    }

    pub fn remove(&mut self, object: Object) -> Option<T> {
        let page = self.0.get_mut(&key(object))?;
        let value = page.values.remove(page.search(object).ok()?);
        page.present &= !bit(object);
        match page.values.len() {
            0 => drop(self.0.remove(&key(object))),
            left if left <= page.values.capacity() / 4 => page.values.shrink_to_fit(),
            _ => {}
        }
        Some(value)
    }

    /// In no particular order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().flat_map(|page| &page.values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_plain_map_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut plain) = (ObjectMap::default(), FxHashMap::default());
        for step in 0..20_000 {
            let kind = [Type::Event, Type::Kernel][random.usize(..2)];
            let object = Object { kind, number: random.u64(..70) };
            assert_eq!(map.get(object), plain.get(&object));
            assert_eq!(map.get_mut(object), plain.get_mut(&object));
            // It fills and empties by turns.
            if random.u32(..10) < [9, 1][step / 1000 % 2] {
                map.insert(object, step);
                plain.insert(object, step);
            } else {
                assert_eq!(map.remove(object), plain.remove(&object));
            }
            assert_eq!(map.values().sum::<usize>(), plain.values().sum::<usize>());
        }
    }
}
