//! The flags and small enumerations, whose values are unique only within their type.

/// The values of a type, each with its name.
pub type Members = &'static [(i64, &'static str)];

macro_rules! families {
    ($(#[$doc:meta])* $table:ident: $ty:ty; $($family:ident { $($name:ident = $value:expr;)* })*) => {
        $($(pub const $name: $ty = $value;)*)*

        $(#[$doc])*
        pub const $table: &[(&str, Members)] =
            &[$((stringify!($family), &[$(($name as i64, stringify!($name))),*])),*];
    };
}

families! {
    /// The bit fields, by the name of their type.
    FLAGS: u64;
    device_type {
        CL_DEVICE_TYPE_DEFAULT = 1 << 0;
        CL_DEVICE_TYPE_CPU = 1 << 1;
        CL_DEVICE_TYPE_GPU = 1 << 2;
        CL_DEVICE_TYPE_ACCELERATOR = 1 << 3;
        CL_DEVICE_TYPE_CUSTOM = 1 << 4;
        CL_DEVICE_TYPE_ALL = 0xFFFFFFFF;
    }
    mem_flags {
        CL_MEM_READ_WRITE = 1 << 0;
        CL_MEM_WRITE_ONLY = 1 << 1;
        CL_MEM_READ_ONLY = 1 << 2;
        CL_MEM_USE_HOST_PTR = 1 << 3;
        CL_MEM_ALLOC_HOST_PTR = 1 << 4;
        CL_MEM_COPY_HOST_PTR = 1 << 5;
        CL_MEM_IMMUTABLE_EXT = 1 << 6;
        CL_MEM_HOST_WRITE_ONLY = 1 << 7;
        CL_MEM_HOST_READ_ONLY = 1 << 8;
        CL_MEM_HOST_NO_ACCESS = 1 << 9;
        CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10;
        CL_MEM_SVM_ATOMICS = 1 << 11;
        CL_MEM_KERNEL_READ_AND_WRITE = 1 << 12;
        CL_MEM_FORCE_HOST_MEMORY_INTEL = 1 << 20;
        CL_MEM_NO_ACCESS_INTEL = 1 << 24;
        CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL = 1 << 25;
        CL_MEM_USE_UNCACHED_CPU_MEMORY_IMG = 1 << 26;
        CL_MEM_USE_CACHED_CPU_MEMORY_IMG = 1 << 27;
        CL_MEM_USE_GRALLOC_PTR_IMG = 1 << 28;
        CL_MEM_EXT_HOST_PTR_QCOM = 1 << 29;
    }
    map_flags {
        CL_MAP_READ = 1 << 0;
        CL_MAP_WRITE = 1 << 1;
        CL_MAP_WRITE_INVALIDATE_REGION = 1 << 2;
    }
    migration_flags {
        CL_MIGRATE_MEM_OBJECT_HOST = 1 << 0;
        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 1 << 1;
    }
    queue_flags {
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0;
        CL_QUEUE_PROFILING_ENABLE = 1 << 1;
        CL_QUEUE_ON_DEVICE = 1 << 2;
        CL_QUEUE_ON_DEVICE_DEFAULT = 1 << 3;
        CL_QUEUE_NO_SYNC_OPERATIONS_INTEL = 1 << 29;
        CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL = 1 << 31;
    }
    fp_config {
        CL_FP_DENORM = 1 << 0;
        CL_FP_INF_NAN = 1 << 1;
        CL_FP_ROUND_TO_NEAREST = 1 << 2;
        CL_FP_ROUND_TO_ZERO = 1 << 3;
        CL_FP_ROUND_TO_INF = 1 << 4;
        CL_FP_FMA = 1 << 5;
        CL_FP_SOFT_FLOAT = 1 << 6;
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7;
    }
    exec_capabilities {
        CL_EXEC_KERNEL = 1 << 0;
        CL_EXEC_NATIVE_KERNEL = 1 << 1;
    }
    affinity_domain {
        CL_DEVICE_AFFINITY_DOMAIN_NUMA = 1 << 0;
        CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE = 1 << 1;
        CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE = 1 << 2;
        CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE = 1 << 3;
        CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE = 1 << 4;
        CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE = 1 << 5;
    }
    svm_capabilities {
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER = 1 << 0;
        CL_DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1;
        CL_DEVICE_SVM_FINE_GRAIN_SYSTEM = 1 << 2;
        CL_DEVICE_SVM_ATOMICS = 1 << 3;
    }
    atomic_capabilities {
        CL_DEVICE_ATOMIC_ORDER_RELAXED = 1 << 0;
        CL_DEVICE_ATOMIC_ORDER_ACQ_REL = 1 << 1;
        CL_DEVICE_ATOMIC_ORDER_SEQ_CST = 1 << 2;
        CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM = 1 << 3;
        CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP = 1 << 4;
        CL_DEVICE_ATOMIC_SCOPE_DEVICE = 1 << 5;
        CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES = 1 << 6;
    }
    enqueue_capabilities {
        CL_DEVICE_QUEUE_SUPPORTED = 1 << 0;
        CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT = 1 << 1;
    }
    type_qualifier {
        CL_KERNEL_ARG_TYPE_NONE = 0;
        CL_KERNEL_ARG_TYPE_CONST = 1 << 0;
        CL_KERNEL_ARG_TYPE_RESTRICT = 1 << 1;
        CL_KERNEL_ARG_TYPE_VOLATILE = 1 << 2;
        CL_KERNEL_ARG_TYPE_PIPE = 1 << 3;
    }
}

families! {
    /// The enumerations, by the name of their type.
    CHOICES: i32;
    execution_status {
        CL_COMPLETE = 0;
        CL_RUNNING = 1;
        CL_SUBMITTED = 2;
        CL_QUEUED = 3;
    }
    build_status {
        CL_BUILD_IN_PROGRESS = -3;
        CL_BUILD_ERROR = -2;
        CL_BUILD_NONE = -1;
        CL_BUILD_SUCCESS = 0;
    }
    binary_type {
        CL_PROGRAM_BINARY_TYPE_NONE = 0;
        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT = 1;
        CL_PROGRAM_BINARY_TYPE_LIBRARY = 2;
        CL_PROGRAM_BINARY_TYPE_EXECUTABLE = 4;
        CL_PROGRAM_BINARY_TYPE_INTERMEDIATE = 0x40E1;
    }
    cache_type {
        CL_NONE = 0;
        CL_READ_ONLY_CACHE = 1;
        CL_READ_WRITE_CACHE = 2;
    }
    local_mem_type {
        CL_LOCAL = 1;
        CL_GLOBAL = 2;
    }
    loader_query {
        CL_ICDL_OCL_VERSION = 1;
        CL_ICDL_VERSION = 2;
        CL_ICDL_NAME = 3;
        CL_ICDL_VENDOR = 4;
    }
}
