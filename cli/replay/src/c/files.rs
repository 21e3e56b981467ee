//! The kernels and the data of a reproducer.

use crate::program::recipe::{ProgramEdit, Purpose, Recipe, Source};
use crate::script::{Data, Store};
use anyhow::{Result, ensure};
use collector::format::contents::{Content, Hash, PIECE_SIZE};
use model::Program;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

/// Pieces of data, end to end. Equal pieces are there once, so a launch that changes a part of a buffer
/// adds only that part. `load_data` in support.c reads this form.
struct DataFile {
    out: BufWriter<File>,
    length: u64,
    offsets: FxHashMap<Hash, u64>,
}

impl DataFile {
    fn create(path: &Path) -> Result<Self> {
        let out = BufWriter::new(File::create(path)?);
        Ok(Self { out, length: 0, offsets: FxHashMap::default() })
    }

    /// Writes the bytes with this hash, unless the file has them. Returns their offset.
    fn put(&mut self, hash: Hash, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<u64> {
        if !self.offsets.contains_key(&hash) {
            let bytes = bytes()?;
            self.out.write_all(&bytes)?;
            self.offsets.insert(hash, self.length);
            self.length += bytes.len() as u64;
        }
        Ok(self.offsets[&hash])
    }

    /// The offset of data that is one piece, or else that of a table of its pieces' offsets.
    fn offset(&mut self, data: &Data, store: &mut Store) -> Result<u64> {
        let offsets = match data {
            Data::Own(bytes) => (bytes.chunks(PIECE_SIZE))
                .map(|piece| self.put(Hash::of(piece), || Ok(piece.into())))
                .collect::<Result<Vec<_>>>()?,
            Data::Recorded(content) => {
                let starts = (0..content.size).step_by(PIECE_SIZE);
                ensure!(
                    content.size.div_ceil(PIECE_SIZE as u64) as usize == content.pieces.len(),
                    "the trace is damaged"
                );
                let each = content.pieces.iter().zip(starts).map(|(&piece, start)| {
                    let size = (content.size - start).min(PIECE_SIZE as u64);
                    self.put(piece.hash, || {
                        store.bytes(&Data::of(&Content { size, pieces: vec![piece] }))
                    })
                });
                each.collect::<Result<_>>()?
            }
        };
        if let [only] = offsets[..] {
            return Ok(only);
        }
        let table: Vec<_> = offsets.into_iter().flat_map(u64::to_le_bytes).collect();
        self.put(Hash::of(&table), || Ok(table))
    }
}

pub struct Files<'a> {
    folder: &'a Path,
    store: Store<'a>,
    inputs: DataFile,
    outputs: DataFile,
}

impl<'a> Files<'a> {
    pub fn new(folder: &'a Path, store: Store<'a>) -> Result<Self> {
        std::fs::create_dir(folder.join("data"))?;
        std::fs::create_dir(folder.join("kernels"))?;
        let inputs = DataFile::create(&folder.join("data/inputs.bin"))?;
        let outputs = DataFile::create(&folder.join("data/outputs.bin"))?;
        Ok(Self { folder, store, inputs, outputs })
    }

    /// Returns where they are.
    pub fn input(&mut self, data: &Data) -> Result<u64> {
        self.inputs.offset(data, &mut self.store)
    }

    /// Of one that the trace does not have, its hashes are written.
    pub fn output(&mut self, data: &Data) -> Result<u64> {
        if let (Data::Recorded(content), false) = (data, data.is_stored()) {
            let hashes = content.pieces.iter().flat_map(|piece| piece.hash.0).collect();
            return self.outputs.offset(&Data::own(hashes), &mut self.store);
        }
        self.outputs.offset(data, &mut self.store)
    }

    /// Returns how it is built, and each unit's files with spaces between them.
    pub fn program(&mut self, program: &Program) -> Result<(Recipe, Vec<String>)> {
        let build =
            if program.builds > 1 { format!("_build{}", program.builds) } else { String::new() };
        let stem = format!("kernels/program{}{build}", program.object.number);
        let headers = format!("{stem}_headers");
        let unedited = ProgramEdit::default();
        let (recipe, _) =
            Recipe::new(program, &unedited, self.folder, headers.as_ref(), Purpose::Share)?;
        let mut names = Vec::new();
        for (position, unit) in recipe.units.iter().enumerate() {
            let stem = if recipe.units.len() > 1 {
                format!("{stem}_part{}", position + 1)
            } else {
                stem.clone()
            };
            let files: Vec<_> = match &unit.source {
                Source::Text(text) => vec![(format!("{stem}.cl"), text)],
                Source::Il(il) => vec![(format!("{stem}.spv"), il)],
                Source::Binaries(all) => {
                    (1..).map(|number| format!("{stem}_device{number}.bin")).zip(all).collect()
                }
            };
            files
                .iter()
                .try_for_each(|(name, bytes)| std::fs::write(self.folder.join(name), bytes))?;
            names.push(files.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" "));
        }
        Ok((recipe, names))
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.inputs.out.flush().and(self.outputs.out.flush())?)
    }
}
