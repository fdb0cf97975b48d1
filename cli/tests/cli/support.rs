//! Runs the command in the project's folder or in a scratch one.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

/// A folder to run the command in.
pub struct Folder(pub PathBuf);

/// What a run of the command gave.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn project() -> Self {
        Self(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
    }

    /// An empty folder for the test with this name.
    pub fn scratch(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cli-{name}"));
        if path.exists() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    pub fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.join(file)).unwrap()
    }

    /// Runs `isogfx` with the words of `arguments`. Its default back end is `soft`.
    pub fn isogfx(&self, arguments: &str) -> Finished {
        self.isogfx_with(&[], arguments)
    }

    pub fn isogfx_with(&self, variables: &[(&str, &str)], arguments: &str) -> Finished {
        Finished::of(
            Command::new(env!("CARGO_BIN_EXE_isogfx"))
                .current_dir(&self.0)
                .env("ISOGFX_BACKEND", "soft")
                .envs(variables.iter().copied())
                .args(arguments.split_whitespace()),
        )
    }
}

impl Finished {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    /// The lines of `--json`.
    pub fn objects(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The only line of `--json`.
    #[track_caller]
    pub fn object(&self) -> Value {
        let [object] = self
            .objects()
            .try_into()
            .unwrap_or_else(|_| panic!("{self:#?}"));
        object
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the only file's status, and a part of its message.
    #[track_caller]
    pub fn assert_outcome(&self, status: &str, part: &str) {
        let object = self.object();
        let message = object["message"].as_str().unwrap();
        assert!(
            object["status"] == status && message.contains(part),
            "{}: {message}",
            object["status"]
        );
    }
}

/// Whether a program is on the PATH.
pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

/// A script whose compute shader has `body` on line 6 and writes `uint result[4]`, followed by
/// `commands` from line 13 on.
pub fn compute_script(body: &str, commands: &str) -> String {
    format!(
        "#!amber
SHADER compute kernel GLSL
#version 450
#extension GL_EXT_debug_printf : enable
layout(local_size_x = 4) in; layout(binding = 0) buffer Result {{ uint result[]; }};
void main() {{ uint i = gl_LocalInvocationIndex; {body} }}
END
BUFFER result DATA_TYPE uint32 SIZE 4 FILL 0
PIPELINE compute pipeline
  ATTACH kernel
  BIND BUFFER result AS storage DESCRIPTOR_SET 0 BINDING 0
END
{commands}
"
    )
}

/// A script that fills an 8x4 `frame` with a GLSL `vec4`, followed by `commands` from line 15 on.
pub fn fill_script(colour: &str, commands: &str) -> String {
    format!(
        "#!amber
SHADER vertex corners PASSTHROUGH
SHADER fragment paint GLSL
#version 450
layout(location = 0) out vec4 colour; void main() {{ colour = {colour}; }}
END
BUFFER frame FORMAT B8G8R8A8_UNORM
PIPELINE graphics pipeline
  ATTACH corners
  ATTACH paint
  FRAMEBUFFER_SIZE 8 4
  BIND BUFFER frame AS color LOCATION 0
END
RUN pipeline DRAW_RECT POS 0 0 SIZE 8 4
{commands}
"
    )
}
