enable f61; // error: `f61` is not an extension
requires buffer_view; // error: buffer views are not supported
diagnostic(loud, derivative_uniformity); // error: expected `error`, `warning`

let size = 4; // error: write `const` for `let`
struct Light { colour: vec3f; } // error: expected `,` or `}`
const class = 1; // error: the name `class` is reserved
enable f16; // error: must come before all declarations
@vertex @fragment fn both() {} // error: only one stage

fn numbers() {
    let a = 012; // error: cannot start with 0
    let b = 2147483648i; // error: does not fit in `i32`
    let c = 1e39f; // error: does not fit in `f32`
    let d = 1.5u; // error: is not a valid number
    let e = 0x1p; // error: is not a valid number
}

fn statements() {
    let a = 1 // error: expected `;`
    let b = 2;
    let c = a > b ? a : b; // error: expected `;`
    if a > b return; // error: expected `{`
    for (var i = 0; i < 4) { a++; } // error: expected `;`
    let d; // error: expected `=` and a value
    a + b; // error: expected an assignment
    loop { break if true; } // error: can only end a `continuing` block
    var loop = 1; // error: found the keyword `loop`
    @must_use {} // error: only `@diagnostic` applies
    let e = vec3<>(1); // error: expected a template argument
}

#include "common.wgsl"; // error: no preprocessor
