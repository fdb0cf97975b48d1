//! Runs generated compute shaders as glslang compiles them, through wgpu's SPIR-V passthrough.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use isogfx_conformance::generate::{Kernel, KernelBuffer, Reference};
use isogfx_shader::ShaderFeatures;
use wgpu::{BufferUsages, Features, util::DeviceExt};

use crate::Result;

/// The compiler's names, the newer first.
const PROGRAMS: [&str; 2] = ["glslang", "glslangValidator"];

const REQUIRED: Features = Features::PASSTHROUGH_SHADERS.union(Features::IMMEDIATES);

const OPTIONAL: [(ShaderFeatures, Features); 3] = [
    (ShaderFeatures::F64, Features::SHADER_F64),
    (ShaderFeatures::F16, Features::SHADER_F16),
    (ShaderFeatures::INT64, Features::SHADER_INT64),
];

pub struct Glslang {
    program: &'static str,
    adapter: wgpu::Adapter,
}

/// A device for one kernel: a driver that fails to compile one is lost.
struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Glslang {
    /// Finds the compiler, and opens the Vulkan adapter that has this name.
    pub fn open(adapter_name: &str) -> Result<Self> {
        let is_installed = |program: &&str| Command::new(program).arg("--version").output().is_ok();
        let program = PROGRAMS
            .into_iter()
            .find(is_installed)
            .ok_or("glslang is not installed")?;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let mut adapters =
            pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN)).into_iter();
        let adapter = adapters.find(|adapter| adapter.get_info().name == adapter_name);
        let adapter = adapter.ok_or("the adapter has no Vulkan driver")?;
        if !adapter.features().contains(REQUIRED) {
            return Err("the adapter takes no SPIR-V as it is".into());
        }
        Ok(Self { program, adapter })
    }

    fn compile(&self, glsl: &str) -> Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?.into_temp_path();
        let mut compiler = Command::new(self.program)
            .args([
                "-V",
                "--spirv-val",
                "--target-env",
                "vulkan1.1",
                "--stdin",
                "-S",
                "comp",
                "-o",
            ])
            .arg(&file)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        compiler
            .stdin
            .take()
            .ok_or("glslang has no input")?
            .write_all(glsl.as_bytes())?;
        let output = compiler.wait_with_output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into());
        }
        Ok(std::fs::read(&file)?)
    }
}

impl Gpu {
    fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let optional = OPTIONAL
            .iter()
            .fold(Features::empty(), |all, pair| all | pair.1);
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: REQUIRED | (optional & adapter.features()),
                required_limits: adapter.limits(),
                memory_hints: wgpu::MemoryHints::MemoryUsage,
                ..Default::default()
            }))?;
        Ok(Self { device, queue })
    }

    fn pipeline(
        &self,
        kernel: &Kernel,
        spirv: &[u8],
        layouts: &[wgpu::BindGroupLayout],
    ) -> wgpu::ComputePipeline {
        let entry_points = [wgpu::PassthroughShaderEntryPoint {
            name: "main".into(),
            workgroup_size: (0, 0, 0),
        }];
        // SAFETY: a `Kernel` comes only from the generator, so this is glslang's SPIR-V of a shader
        // that ends, stays in bounds, and declares no resource that `layouts` lack.
        let module = unsafe {
            self.device
                .create_shader_module_passthrough(wgpu::ShaderModuleDescriptorPassthrough {
                    spirv: Some(wgpu::util::make_spirv_raw(spirv)),
                    entry_points: entry_points[..].into(),
                    ..Default::default()
                })
        };
        let layout = self
            .device
            .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
                immediate_size: kernel.push_constants.len() as u32,
            });
        self.device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layout),
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            })
    }

    fn group(
        &self,
        members: &[(&KernelBuffer, &wgpu::Buffer)],
    ) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
        let declarations = members.iter().map(|(given, _)| wgpu::BindGroupLayoutEntry {
            binding: given.binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match given.uniform {
                    true => wgpu::BufferBindingType::Uniform,
                    false => wgpu::BufferBindingType::Storage { read_only: false },
                },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout = self
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &declarations.collect::<Vec<_>>(),
            });
        let entries = members.iter().map(|(given, buffer)| wgpu::BindGroupEntry {
            binding: given.binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: given.offset,
                size: None,
            }),
        });
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries.collect::<Vec<_>>(),
        });
        (layout, group)
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
    }

    fn dispatch(&self, kernel: &mut Kernel, spirv: &[u8]) -> Result<()> {
        let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let buffers: Vec<_> = kernel
            .buffers
            .iter()
            .map(|given| self.buffer(&given.bytes, usage))
            .collect();
        let groups = (0..isogfx::MAX_BIND_GROUPS as u32).map(|index| {
            let members = kernel
                .buffers
                .iter()
                .zip(&buffers)
                .filter(|(given, _)| given.group == index);
            self.group(&members.collect::<Vec<_>>())
        });
        let (layouts, groups): (Vec<_>, Vec<_>) = groups.unzip();
        let readable = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let copies: Vec<_> = kernel
            .buffers
            .iter()
            .map(|given| self.buffer(&given.bytes, readable))
            .collect();

        let (report, losses) = std::sync::mpsc::channel();
        self.device
            .set_device_lost_callback(move |_, message| drop(report.send(message)));
        let pipeline = self.pipeline(kernel, spirv, &layouts);
        if let Ok(message) = losses.try_recv() {
            return Err(format!("the driver fails to compile the SPIR-V: {message}").into());
        }

        let mut encoder = self
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(&pipeline);
        for (index, group) in (0..).zip(&groups) {
            pass.set_bind_group(index, group, &[]);
        }
        pass.set_immediates(0, &kernel.push_constants);
        let [x, y, z] = kernel.groups;
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        for (buffer, copy) in buffers.iter().zip(&copies) {
            encoder.copy_buffer_to_buffer(buffer, 0, copy, 0, None);
            encoder.map_buffer_on_submit(copy, wgpu::MapMode::Read, .., drop);
        }
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        for (given, copy) in kernel.buffers.iter_mut().zip(copies) {
            given.bytes = copy.get_mapped_range(..)?.to_vec();
        }
        Ok(())
    }
}

impl Reference for Glslang {
    fn name(&self) -> &str {
        "glslang"
    }

    fn supports(&self, needed: ShaderFeatures) -> bool {
        let present = OPTIONAL
            .iter()
            .filter(|pair| self.adapter.features().contains(pair.1));
        present
            .map(|pair| pair.0)
            .collect::<ShaderFeatures>()
            .contains(needed)
    }

    fn run(&self, kernel: &mut Kernel) -> Result<(), String> {
        let spirv = self.compile(&with_dense_bindings(kernel));
        let done = spirv.and_then(|spirv| Gpu::open(&self.adapter)?.dispatch(kernel, &spirv));
        done.map_err(|error| error.to_string())
    }
}

/// The shader with each group's bindings numbered from 0 without gaps, as wgpu gives them to Vulkan.
fn with_dense_bindings(kernel: &Kernel) -> String {
    kernel.buffers.iter().fold(
        kernel.glsl.clone(),
        |glsl, &KernelBuffer { group, binding, .. }| {
            let before = kernel
                .buffers
                .iter()
                .filter(|other| other.group == group && other.binding < binding);
            // Without its spaces, a qualifier is not renumbered twice.
            glsl.replace(
                &format!("set = {group}, binding = {binding})"),
                &format!("set={group},binding={})", before.count()),
            )
        },
    )
}
