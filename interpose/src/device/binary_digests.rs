//! Records a hash of each binary that the application takes from a program. By it, readers lead a program
//! that is made from that binary back to its source.

use super::ask;
use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::{Query, Type};
use collector::format::annotation::QueryResult;
use std::hash::Hasher;
use twox_hash::XxHash3_64;

/// Comes after a `clGetProgramInfo` that succeeded.
#[cold]
#[inline(never)]
pub fn record(driver: &Driver, args: Args) -> Option<()> {
    (args.question()? == CL_PROGRAM_BINARIES).then_some(())?;
    let (program, list) = (args.handle()?, args.non_null(Type::Info)?);
    // The application has had to ask this too, so the driver has the answer ready.
    let sizes = driver.info_bytes(Query::Program(program), CL_PROGRAM_BINARY_SIZES).ok()?;
    let sizes = sizes.as_chunks().0.iter().copied().map(usize::from_ne_bytes);
    let addresses = memory::words(list, sizes.len())?;
    for ((device, size), address) in
        driver.program_devices(program).into_iter().zip(sizes).zip(addresses)
    {
        let mut hasher = XxHash3_64::new();
        if size > 0
            && address != 0
            && Rows::line(0, size).visit(address, |bytes| hasher.write(bytes)).is_some()
        {
            let digest = QueryResult::binary_digest(size, hasher.finish());
            let build = Query::Build(program, device);
            ask::record_answer(driver, build, QueryResult::BINARY_DIGEST, &digest);
        }
    }
    Some(())
}
