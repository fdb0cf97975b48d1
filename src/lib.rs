//! Graphics and compute on GPUs and, bit-reproducibly, on the CPU.
