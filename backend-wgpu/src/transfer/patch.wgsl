// Writes words, or some bytes of them, at scattered places in a buffer. No two patches share a word.

struct Patch {
    index: u32,
    mask: u32,
    bits: u32,
}

@group(0) @binding(0) var<storage, read> patches: array<Patch>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&patches) {
        let change = patches[id.x];
        words[change.index] = (words[change.index] & ~change.mask) | change.bits;
    }
}
