//! The names of values that mean something only within their type.

/// The values of a type, each with its name.
pub type Members = &'static [(i64, &'static str)];

/// A type's name, and its values.
type Family = (&'static str, Members);

/// Types whose values are combined from bits.
#[rustfmt::skip]
pub const FLAGS: &[Family] = &[
    ("device_type", &[
        (1 << 0, "CL_DEVICE_TYPE_DEFAULT"),
        (1 << 1, "CL_DEVICE_TYPE_CPU"),
        (1 << 2, "CL_DEVICE_TYPE_GPU"),
        (1 << 3, "CL_DEVICE_TYPE_ACCELERATOR"),
        (1 << 4, "CL_DEVICE_TYPE_CUSTOM"),
        (0xFFFFFFFF, "CL_DEVICE_TYPE_ALL"),
    ]),
    ("mem_flags", &[
        (1 << 0, "CL_MEM_READ_WRITE"),
        (1 << 1, "CL_MEM_WRITE_ONLY"),
        (1 << 2, "CL_MEM_READ_ONLY"),
        (1 << 3, "CL_MEM_USE_HOST_PTR"),
        (1 << 4, "CL_MEM_ALLOC_HOST_PTR"),
        (1 << 5, "CL_MEM_COPY_HOST_PTR"),
        (1 << 6, "CL_MEM_IMMUTABLE_EXT"),
        (1 << 7, "CL_MEM_HOST_WRITE_ONLY"),
        (1 << 8, "CL_MEM_HOST_READ_ONLY"),
        (1 << 9, "CL_MEM_HOST_NO_ACCESS"),
        (1 << 10, "CL_MEM_SVM_FINE_GRAIN_BUFFER"),
        (1 << 11, "CL_MEM_SVM_ATOMICS"),
        (1 << 12, "CL_MEM_KERNEL_READ_AND_WRITE"),
        (1 << 20, "CL_MEM_FORCE_HOST_MEMORY_INTEL"),
        (1 << 24, "CL_MEM_NO_ACCESS_INTEL"),
        (1 << 25, "CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL"),
        (1 << 26, "CL_MEM_USE_UNCACHED_CPU_MEMORY_IMG"),
        (1 << 27, "CL_MEM_USE_CACHED_CPU_MEMORY_IMG"),
        (1 << 28, "CL_MEM_USE_GRALLOC_PTR_IMG"),
        (1 << 29, "CL_MEM_EXT_HOST_PTR_QCOM"),
    ]),
    ("map_flags", &[
        (1 << 0, "CL_MAP_READ"),
        (1 << 1, "CL_MAP_WRITE"),
        (1 << 2, "CL_MAP_WRITE_INVALIDATE_REGION"),
    ]),
    ("migration_flags", &[
        (1 << 0, "CL_MIGRATE_MEM_OBJECT_HOST"),
        (1 << 1, "CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED"),
    ]),
    ("queue_flags", &[
        (1 << 0, "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"),
        (1 << 1, "CL_QUEUE_PROFILING_ENABLE"),
        (1 << 2, "CL_QUEUE_ON_DEVICE"),
        (1 << 3, "CL_QUEUE_ON_DEVICE_DEFAULT"),
        (1 << 29, "CL_QUEUE_NO_SYNC_OPERATIONS_INTEL"),
        (1 << 31, "CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL"),
    ]),
    ("fp_config", &[
        (1 << 0, "CL_FP_DENORM"),
        (1 << 1, "CL_FP_INF_NAN"),
        (1 << 2, "CL_FP_ROUND_TO_NEAREST"),
        (1 << 3, "CL_FP_ROUND_TO_ZERO"),
        (1 << 4, "CL_FP_ROUND_TO_INF"),
        (1 << 5, "CL_FP_FMA"),
        (1 << 6, "CL_FP_SOFT_FLOAT"),
        (1 << 7, "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"),
    ]),
    ("exec_capabilities", &[
        (1 << 0, "CL_EXEC_KERNEL"),
        (1 << 1, "CL_EXEC_NATIVE_KERNEL"),
    ]),
    ("affinity_domain", &[
        (1 << 0, "CL_DEVICE_AFFINITY_DOMAIN_NUMA"),
        (1 << 1, "CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE"),
        (1 << 2, "CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE"),
        (1 << 3, "CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE"),
        (1 << 4, "CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE"),
        (1 << 5, "CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE"),
    ]),
    ("svm_capabilities", &[
        (1 << 0, "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER"),
        (1 << 1, "CL_DEVICE_SVM_FINE_GRAIN_BUFFER"),
        (1 << 2, "CL_DEVICE_SVM_FINE_GRAIN_SYSTEM"),
        (1 << 3, "CL_DEVICE_SVM_ATOMICS"),
    ]),
    ("atomic_capabilities", &[
        (1 << 0, "CL_DEVICE_ATOMIC_ORDER_RELAXED"),
        (1 << 1, "CL_DEVICE_ATOMIC_ORDER_ACQ_REL"),
        (1 << 2, "CL_DEVICE_ATOMIC_ORDER_SEQ_CST"),
        (1 << 3, "CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM"),
        (1 << 4, "CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP"),
        (1 << 5, "CL_DEVICE_ATOMIC_SCOPE_DEVICE"),
        (1 << 6, "CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES"),
    ]),
    ("enqueue_capabilities", &[
        (1 << 0, "CL_DEVICE_QUEUE_SUPPORTED"),
        (1 << 1, "CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT"),
    ]),
    ("type_qualifier", &[
        (0, "CL_KERNEL_ARG_TYPE_NONE"),
        (1 << 0, "CL_KERNEL_ARG_TYPE_CONST"),
        (1 << 1, "CL_KERNEL_ARG_TYPE_RESTRICT"),
        (1 << 2, "CL_KERNEL_ARG_TYPE_VOLATILE"),
        (1 << 3, "CL_KERNEL_ARG_TYPE_PIPE"),
    ]),
];

/// Types whose value is one of a few.
#[rustfmt::skip]
pub const CHOICES: &[Family] = &[
    ("execution_status", &[
        (0, "CL_COMPLETE"),
        (1, "CL_RUNNING"),
        (2, "CL_SUBMITTED"),
        (3, "CL_QUEUED"),
    ]),
    ("build_status", &[
        (-3, "CL_BUILD_IN_PROGRESS"),
        (-2, "CL_BUILD_ERROR"),
        (-1, "CL_BUILD_NONE"),
        (0, "CL_BUILD_SUCCESS"),
    ]),
    ("binary_type", &[
        (0, "CL_PROGRAM_BINARY_TYPE_NONE"),
        (1, "CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT"),
        (2, "CL_PROGRAM_BINARY_TYPE_LIBRARY"),
        (4, "CL_PROGRAM_BINARY_TYPE_EXECUTABLE"),
        (0x40E1, "CL_PROGRAM_BINARY_TYPE_INTERMEDIATE"),
    ]),
    ("cache_type", &[
        (0, "CL_NONE"),
        (1, "CL_READ_ONLY_CACHE"),
        (2, "CL_READ_WRITE_CACHE"),
    ]),
    ("local_mem_type", &[
        (1, "CL_LOCAL"),
        (2, "CL_GLOBAL"),
    ]),
    ("loader_query", &[
        (1, "CL_ICDL_OCL_VERSION"),
        (2, "CL_ICDL_VERSION"),
        (3, "CL_ICDL_NAME"),
        (4, "CL_ICDL_VENDOR"),
    ]),
];
