// Writes runs of words, or some bytes of a word, at scattered places in a buffer. No two patches
// share a word.

// Each patch is four words, as `Patch` in patch.rs has them. The words to write follow the last.
@group(0) @binding(0) var<storage, read> patches: array<u32>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = 4 * id.x;
    // The first patch's words start where the patches end.
    if at < patches[1] {
        let index = patches[at];
        let source = patches[at + 1];
        let mask = patches[at + 3];
        for (var word = 0u; word < patches[at + 2]; word++) {
            words[index + word] = (words[index + word] & ~mask) | patches[source + word];
        }
    }
}
