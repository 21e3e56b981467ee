//! The tables of signatures in the traces that are read together. Processes with the same table
//! share one copy, which is larger than all else that a short process has.

use crate::format::metadata::FunctionName;
use crate::format::signature::{self, Signature};
use std::collections::HashMap;
use std::sync::Arc;

/// A table's checksum, and the names that a process gave to its spare positions.
type Key = (u32, Vec<(u32, String)>);

#[derive(Default)]
pub struct Tables(HashMap<Key, Arc<[Signature]>>);

impl Tables {
    pub fn add(&mut self, checksum: u32, mut table: Vec<Signature>) {
        self.0.entry((checksum, Vec::new())).or_insert_with(|| {
            table.iter_mut().for_each(Signature::resolve);
            table.into()
        });
    }

    /// Where a process's own table is damaged, any with the same checksum serves, or this release's.
    pub fn get(&mut self, checksum: u32, names: &[FunctionName]) -> Option<Arc<[Signature]>> {
        let key = (checksum, names.iter().map(|it| (it.position, it.name.clone())).collect());
        if let Some(table) = self.0.get(&key) {
            return Some(table.clone());
        }
        let mut table = match names {
            [] => Some(signature::current()).filter(|it| signature::checksum(it) == checksum)?,
            _ => self.get(checksum, &[])?.to_vec(),
        };
        for FunctionName { position, name } in names {
            let spare = table.get_mut(*position as usize).filter(|it| !it.is_known());
            spare.into_iter().for_each(|it| it.name = name.clone());
        }
        Some(self.0.entry(key).or_insert(table.into()).clone())
    }
}
