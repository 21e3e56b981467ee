//! Gives a second run of an application the standard input that the first had.

use anyhow::Result;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

pub enum Input {
    /// A terminal or another device, which each run reads anew.
    Inherited,
    /// With the position at which the first run began.
    File(File, u64),
    /// A pipe or a socket. What the first run is given is copied into this file.
    Copied(PathBuf),
}

impl Input {
    /// `scratch` is a directory that lasts for both runs.
    pub fn of_this_process(scratch: &Path) -> Result<Self> {
        let mut file = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(if kind.is_file() {
            let position = file.stream_position()?;
            Self::File(file, position)
        } else if kind.is_fifo() || kind.is_socket() {
            Self::Copied(scratch.join("input"))
        } else {
            Self::Inherited
        })
    }

    /// [`Self::feed`] must follow the start.
    pub fn for_first_run(&self) -> Stdio {
        if matches!(self, Self::Copied(_)) { Stdio::piped() } else { Stdio::inherit() }
    }

    pub fn feed(&self, first: &mut Child) -> Result<()> {
        let (Self::Copied(path), Some(mut pipe)) = (self, first.stdin.take()) else {
            return Ok(());
        };
        let (mut copy, mut piece) = (File::create(path)?, vec![0; 64 << 10]);
        std::thread::spawn(move || -> std::io::Result<()> {
            while let length @ 1.. = std::io::stdin().read(&mut piece)? {
                copy.write_all(&piece[..length])?;
                pipe.write_all(&piece[..length])?;
            }
            Ok(())
        });
        Ok(())
    }

    pub fn for_second_run(self) -> Result<Stdio> {
        Ok(match self {
            Self::Inherited => Stdio::inherit(),
            Self::File(mut file, position) => {
                file.seek(SeekFrom::Start(position)).map(|_| file)?.into()
            }
            Self::Copied(path) => File::open(path)?.into(),
        })
    }
}
