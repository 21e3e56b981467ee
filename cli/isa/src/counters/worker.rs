//! The worker process that runs one launch under CUDA, while `ncu` profiles it.

use super::cuda::Cuda;
use super::job::{Address, Argument, Geometry, Job, Outcome, Reply};
use super::module::ENVIRONMENT;
use anyhow::{Context, Result};
use collector::format::metadata::Bytes;
use machine::worker::Connection;
use replay::script::Relocation;

fn work(parent: &mut Connection) -> Result<Outcome> {
    let job: Job = parent.receive().context("it was given no launch")?;
    let Geometry { grid, block, environment } = job.geometry;
    let cuda = Cuda::open(job.uuid.as_deref())?;
    let module = cuda.load(&job.ptx, job.register_limit)?;
    let function = cuda.function(module, &job.kernel)?;
    cuda.write(
        cuda.variable(module, ENVIRONMENT)?,
        environment.map(u32::to_le_bytes).as_flattened(),
    )?;

    let (mut bases, mut inward, mut outward) =
        (Vec::new(), Relocation::default(), Relocation::default());
    for allocation in &job.allocations {
        let base = cuda.allocate(allocation.size)?;
        if let Some(recorded) = allocation.recorded {
            inward.add(recorded, base, allocation.size);
            outward.add(base, recorded, allocation.size);
        }
        bases.push(base);
    }
    let pointer = |&(allocation, offset): &Address| bases[allocation].wrapping_add(offset);
    let mut contents = Vec::new();
    for region in &job.regions {
        let mut bytes =
            parent.receive::<Bytes>().context("it was not given its inputs")?.into_vec();
        inward.apply(&mut bytes);
        cuda.write(pointer(region), &bytes)?;
        contents.push(bytes);
    }
    let arguments = job.arguments.into_iter().map(|argument| match argument {
        Argument::Address(address) => pointer(&address).to_le_bytes().into(),
        Argument::Bytes(mut bytes) => {
            inward.apply(&mut bytes);
            bytes
        }
    });
    let arguments: Vec<_> = arguments.collect();
    // SAFETY: `Job::new` has held each argument against its parameter in this PTX.
    unsafe { cuda.launch(function, [grid, block], job.shared_bytes, &arguments) }?;
    for (region, bytes) in job.regions.iter().zip(&mut contents) {
        cuda.read(pointer(region), bytes)?;
        outward.apply(bytes);
    }
    let outputs = contents.into_iter().map(Bytes::from).collect();
    Ok(Outcome { outputs, registers: cuda.registers(function)? })
}

/// The worker's main function. It returns, so that the exit handlers of `ncu`'s library run.
pub fn serve(mut parent: Connection) {
    let reply: Reply = work(&mut parent).map_err(|error| format!("{error:#}"));
    // After a failure cltrace may still be sending the inputs, and reads the reply only once that fails.
    let _ = parent.socket().shutdown(std::net::Shutdown::Read);
    let _ = parent.send(&reply);
}
