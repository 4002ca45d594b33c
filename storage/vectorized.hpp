#pragma once

/// Compiles a function a second time for AVX2 and BMI2; the loader picks the one that the processor
/// runs. ThreadSanitizer cannot run that choice, which happens before it starts.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TAILRACE_VECTORIZED [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define TAILRACE_VECTORIZED
#endif
