//! A parsed shader, from which modules are made.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use crate::{
    ConstantKey, Diagnostic, Diagnostics, Dialect, ShaderSource, Specialization, call_graph, glsl,
    ir::{self, Module, Stage},
    specialization::Specializer,
    spirv, wgsl,
};

/// A shader that was parsed and found free of errors.
pub struct Shader {
    source: ir::Source,
    unit: Unit,
    constants: Vec<ConstantKey>,
    entry_points: Vec<EntryPoint>,
}

enum Unit {
    Glsl(glsl::Unit),
    Wgsl(wgsl::Unit),
    Spirv(Box<spirv::Unit>),
}

struct EntryPoint {
    name: String,
    stage: Stage,
    /// The module in which every constant has its default.
    unspecialized: OnceLock<Result<Arc<Module>, Diagnostics>>,
}

impl EntryPoint {
    fn new((name, stage): (&str, Stage)) -> Self {
        Self {
            name: name.into(),
            stage,
            unspecialized: OnceLock::new(),
        }
    }
}

impl Shader {
    /// Parses and checks a shader. The code of SPIR-V that has specialization constants, or several
    /// entry points, is checked by [`module`](Self::module).
    ///
    /// # Errors
    ///
    /// All that is wrong with it.
    pub fn parse(source: &ShaderSource) -> Result<Self, Diagnostics> {
        let defaults = Specialization::new();
        let mut specializer = Specializer::new(&defaults);
        let (unit, entry_points) = match source.dialect {
            Dialect::Glsl(stage) => {
                let unit = glsl::parse(source, stage)?;
                let module = call_graph::finish(glsl::check(&unit, &mut specializer)?)?;
                let main = EntryPoint {
                    name: "main".into(),
                    stage,
                    unspecialized: Ok(Arc::new(module)).into(),
                };
                (Unit::Glsl(unit), vec![main])
            }
            Dialect::Wgsl => {
                let unit = wgsl::parse(source, &mut specializer)?;
                let entry_points = unit.entry_points().map(EntryPoint::new).collect();
                (Unit::Wgsl(unit), entry_points)
            }
            Dialect::Spirv => {
                let unit = spirv::parse(source, &mut specializer)?;
                let entry_points = unit.entry_points().map(EntryPoint::new).collect();
                (Unit::Spirv(unit.into()), entry_points)
            }
        };
        let shader = Self {
            source: source.root(),
            unit,
            constants: specializer.declared,
            entry_points,
        };
        // In Vulkan, the defaults of constants need not make a valid shader.
        if let (Unit::Spirv(_), [only], []) = (
            &shader.unit,
            &shader.entry_points[..],
            &shader.constants[..],
        ) {
            shader.module(only.stage, None, &defaults)?;
        }
        Ok(shader)
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The name and stage of each entry point. GLSL has one, `main`.
    pub fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        let entry_points = self.entry_points.iter();
        entry_points.map(|entry| (entry.name.as_str(), entry.stage))
    }

    /// Whether the shader has this specialization constant or override.
    pub fn declares(&self, key: &ConstantKey) -> bool {
        self.constants.contains(key)
    }

    /// Whether it has an override without a default, which an entry point may need a value for.
    pub fn has_constants_without_defaults(&self) -> bool {
        matches!(&self.unit, Unit::Wgsl(unit) if unit.has_overrides_without_defaults())
    }

    /// The IR of one entry point, whose name may be left out if it is the only one of its stage.
    /// It is made once if `constants` sets none of the shader's.
    ///
    /// # Errors
    ///
    /// If there is no such entry point, or the constants make the shader invalid.
    pub fn module(
        &self,
        stage: Stage,
        entry_point: Option<&str>,
        constants: &Specialization,
    ) -> Result<Arc<Module>, Diagnostics> {
        let index = self.find(stage, entry_point)?;
        let specialize = || {
            let mut specializer = Specializer::new(constants);
            let module = match &self.unit {
                Unit::Glsl(unit) => glsl::check(unit, &mut specializer)?,
                Unit::Wgsl(unit) => wgsl::translate(unit, index, &mut specializer)?,
                Unit::Spirv(unit) => spirv::translate(unit, index, &mut specializer)?,
            };
            call_graph::finish(module).map(Arc::new)
        };
        if constants.keys().any(|key| self.declares(key)) {
            return specialize();
        }
        let unspecialized = &self.entry_points[index].unspecialized;
        unspecialized.get_or_init(specialize).clone()
    }

    fn find(&self, stage: Stage, name: Option<&str>) -> Result<usize, Diagnostics> {
        let mut matches = self
            .entry_points()
            .enumerate()
            .filter(|(_, entry)| entry.1 == stage && name.is_none_or(|name| name == entry.0));
        let message = match (matches.next(), matches.next(), name) {
            (Some((index, _)), None, _) => return Ok(index),
            (Some(_), Some(_), _) => format!("there are several {stage} entry points: name one"),
            (None, _, Some(name)) => format!("there is no {stage} entry point `{name}`"),
            (None, _, None) => format!("there is no {stage} entry point"),
        };
        let error = self
            .entry_points()
            .fold(Diagnostic::general(message), |error, (name, stage)| {
                error.note(format!("it has the {stage} entry point `{name}`"))
            });
        Err(Diagnostics::new(vec![error], vec![self.source.clone()]))
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shader")
            .field("name", &self.source.name)
            .finish_non_exhaustive()
    }
}
