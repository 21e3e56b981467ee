//! What each enqueue function asks of a device, and how many bytes that moves.

use super::command::Work::{self, *};
use super::memory::Memory;
use super::{Call, decode};

/// By the function's name, after `clEnqueue` and without a vendor's suffix.
const COMMANDS: &[(&str, &str, Work)] = &[
    ("NDRangeKernel", "CL_COMMAND_NDRANGE_KERNEL", Compute),
    ("NDCountKernel", "CL_COMMAND_NDRANGE_KERNEL", Compute),
    ("Task", "CL_COMMAND_TASK", Compute),
    ("NativeKernel", "CL_COMMAND_NATIVE_KERNEL", Compute),
    ("CommandBuffer", "CL_COMMAND_COMMAND_BUFFER_KHR", Compute),
    ("ReadBuffer", "CL_COMMAND_READ_BUFFER", DeviceToHost),
    ("ReadBufferRect", "CL_COMMAND_READ_BUFFER_RECT", DeviceToHost),
    ("ReadImage", "CL_COMMAND_READ_IMAGE", DeviceToHost),
    ("ReadHostPipe", "CL_COMMAND_READ_HOST_PIPE_INTEL", DeviceToHost),
    ("WriteBuffer", "CL_COMMAND_WRITE_BUFFER", HostToDevice),
    ("WriteBufferRect", "CL_COMMAND_WRITE_BUFFER_RECT", HostToDevice),
    ("WriteImage", "CL_COMMAND_WRITE_IMAGE", HostToDevice),
    ("WriteHostPipe", "CL_COMMAND_WRITE_HOST_PIPE_INTEL", HostToDevice),
    ("CopyBuffer", "CL_COMMAND_COPY_BUFFER", DeviceToDevice),
    ("CopyBufferP2P", "CL_COMMAND_COPY_BUFFER", DeviceToDevice),
    ("CopyBufferRect", "CL_COMMAND_COPY_BUFFER_RECT", DeviceToDevice),
    ("CopyImage", "CL_COMMAND_COPY_IMAGE", DeviceToDevice),
    ("CopyImageToBuffer", "CL_COMMAND_COPY_IMAGE_TO_BUFFER", DeviceToDevice),
    ("CopyBufferToImage", "CL_COMMAND_COPY_BUFFER_TO_IMAGE", DeviceToDevice),
    ("SVMMemcpy", "CL_COMMAND_SVM_MEMCPY", DeviceToDevice),
    ("Memcpy", "CL_COMMAND_MEMCPY_INTEL", DeviceToDevice),
    ("FillBuffer", "CL_COMMAND_FILL_BUFFER", Fill),
    ("FillImage", "CL_COMMAND_FILL_IMAGE", Fill),
    ("SVMMemFill", "CL_COMMAND_SVM_MEMFILL", Fill),
    ("MemFill", "CL_COMMAND_MEMFILL_INTEL", Fill),
    ("Memset", "CL_COMMAND_MEMFILL_INTEL", Fill),
    ("MapBuffer", "CL_COMMAND_MAP_BUFFER", Map),
    ("MapImage", "CL_COMMAND_MAP_IMAGE", Map),
    ("SVMMap", "CL_COMMAND_SVM_MAP", Map),
    ("UnmapMemObject", "CL_COMMAND_UNMAP_MEM_OBJECT", Unmap),
    ("SVMUnmap", "CL_COMMAND_SVM_UNMAP", Unmap),
    ("MigrateMemObjects", "CL_COMMAND_MIGRATE_MEM_OBJECTS", Migrate),
    ("MigrateMemObject", "CL_COMMAND_MIGRATE_MEM_OBJECT_EXT", Migrate),
    ("SVMMigrateMem", "CL_COMMAND_SVM_MIGRATE_MEM", Migrate),
    ("MigrateMem", "CL_COMMAND_MIGRATEMEM_INTEL", Migrate),
    ("Marker", "CL_COMMAND_MARKER", Ordering),
    ("MarkerWithWaitList", "CL_COMMAND_MARKER", Ordering),
    ("Barrier", "CL_COMMAND_BARRIER", Ordering),
    ("BarrierWithWaitList", "CL_COMMAND_BARRIER", Ordering),
    ("WaitForEvents", "CL_COMMAND_BARRIER", Ordering),
    ("WaitSemaphores", "CL_COMMAND_SEMAPHORE_WAIT_KHR", Ordering),
    ("SignalSemaphores", "CL_COMMAND_SEMAPHORE_SIGNAL_KHR", Ordering),
    ("WaitSignal", "CL_COMMAND_WAIT_SIGNAL_AMD", Ordering),
    ("WriteSignal", "CL_COMMAND_WRITE_SIGNAL_AMD", Other),
    ("MakeBuffersResident", "CL_COMMAND_MAKE_BUFFERS_RESIDENT_AMD", Other),
    ("SVMFree", "CL_COMMAND_SVM_FREE", Other),
    ("AcquireGLObjects", "CL_COMMAND_ACQUIRE_GL_OBJECTS", Other),
    ("ReleaseGLObjects", "CL_COMMAND_RELEASE_GL_OBJECTS", Other),
];

/// The type of a function's commands, and their sort of work. None if it enqueues nothing.
pub fn classify(function: &str) -> Option<(Option<&'static str>, Work)> {
    let rest = function.strip_prefix("clEnqueue")?;
    let is_vendor = |suffix: &str| suffix.bytes().all(|letter| letter.is_ascii_uppercase());
    let known = COMMANDS.iter().find(|(name, ..)| rest.strip_prefix(name).is_some_and(is_vendor));
    Some(known.map_or((None, Other), |&(_, ty, work)| (Some(ty), work)))
}

/// A type of command, in plain words.
pub fn plain(ty: &str) -> String {
    ty.strip_prefix("CL_COMMAND_").map_or(ty.into(), |ty| ty.to_lowercase().replace('_', " "))
}

/// A copy between pointers goes wherever they point.
pub fn direction(call: &Call, work: Work, memory: &Memory) -> Work {
    let on_device = |name| call.word(name).map(|address| memory.allocation(address).is_some());
    match (work, on_device("src_ptr"), on_device("dst_ptr")) {
        (DeviceToDevice, Some(false), Some(false)) => HostToHost,
        (DeviceToDevice, Some(false), _) => HostToDevice,
        (DeviceToDevice, _, Some(false)) => DeviceToHost,
        _ => work,
    }
}

/// The bytes that a transfer covers, if they are known. Mappings are noted for their unmaps.
pub fn bytes(call: &Call, work: Work, memory: &mut Memory) -> Option<u64> {
    work.direction()?;
    let mapping = call.word("mapped_ptr").or_else(|| call.word("svm_ptr")).or(call.raw.result);
    let words = |name| decode::words(call.field(name));
    let bytes = if work == Unmap {
        memory.mappings.remove(&mapping?)?
    } else if let Some(size) = call.word("size") {
        size
    } else if call.word("region").is_some() {
        let image =
            ["image", "src_image", "dst_image"].into_iter().find_map(|name| call.object(name));
        words("region")
            .try_fold(image.map_or(Some(1), |image| memory.get(image)?.pixel)?, u64::checked_mul)?
    } else {
        let sizes =
            words("mem_objects").map(|handle| memory.get(call.objects.given(handle)?)?.size);
        // A size of zero stands for a whole allocation.
        let sizes = sizes.chain(words("sizes").map(|size| Some(size).filter(|&size| size > 0)));
        sizes.reduce(|sum, size| sum?.checked_add(size?))??
    };
    if work == Map {
        memory.mappings.extend(mapping.zip(Some(bytes)));
    }
    Some(bytes).filter(|&bytes| bytes <= i64::MAX as u64)
}
