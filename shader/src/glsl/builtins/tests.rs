//! Checks the whole table against what it emits.

use super::{Argument, Overload, Passing, candidates, image, table::ROWS, texture};
use crate::{
    builder::Builder,
    ir::{BuiltIn, Dimension, ImageClass, ImageType, Scalar, Stage, Type},
};

const SCALARS: [Scalar; 12] = {
    use Scalar::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
};

/// Emits a call whose integers are the constant 1, and checks the types of what it gives.
fn check(overload: &Overload) {
    let mut builder = Builder::default();
    let given = overload
        .parameters
        .iter()
        .map(|parameter| (parameter.ty.clone(), parameter.passing));
    let variables = overload.variables.iter().map(|variable| match variable {
        BuiltIn::HelperInvocation => (Type::BOOL, Passing::In),
        _ => (Type::U32, Passing::In),
    });
    let arguments = given.chain(variables).map(|(ty, passing)| match passing {
        Passing::Out => Argument::Out,
        Passing::Atomic | Passing::Interpolant => Argument::Place(builder.temporary(ty)),
        Passing::In if matches!(ty, Type::Array(..)) => Argument::Value(builder.zero(ty)),
        Passing::In if ty.scalar().is_some_and(Scalar::is_integer) => {
            Argument::Value(builder.number(ty, 1.0))
        }
        Passing::In => Argument::Value(builder.parameter(ty)),
    });
    let arguments: Vec<_> = arguments.collect();
    let stage = match overload.name {
        "controlBarrier" => Stage::Compute,
        _ => overload.stages.first().copied().unwrap_or(Stage::Fragment),
    };
    let outcome = overload.emit(&mut builder, stage, &arguments).unwrap();
    let found = outcome
        .result
        .iter()
        .chain(&outcome.outputs)
        .map(|&value| builder.ty(value));
    let outputs = overload
        .parameters
        .iter()
        .filter(|parameter| parameter.passing == Passing::Out);
    let declared = overload
        .result
        .iter()
        .chain(outputs.map(|parameter| &parameter.ty));
    assert_eq!(
        found.collect::<Vec<_>>(),
        declared.collect::<Vec<_>>(),
        "{}",
        overload.name
    );
}

#[test]
fn every_row_gives_the_types_that_it_declares() {
    let vectors = SCALARS
        .into_iter()
        .flat_map(|scalar| (1..=4).map(move |width| Type::vector(scalar, width)));
    let matrices = [(2, 2), (3, 3), (4, 4), (2, 3)].map(|(columns, rows)| Type::Matrix {
        scalar: Scalar::F32,
        columns,
        rows,
    });
    let types: Vec<_> = vectors.chain(matrices).collect();
    for row in ROWS {
        let mut overloads = Vec::new();
        for (ty, count) in types
            .iter()
            .flat_map(|ty| (0..=8).map(move |count| (ty, count)))
        {
            row.overloads(&vec![ty.clone(); count], &mut overloads);
        }
        assert!(!overloads.is_empty(), "{}", row.name);
        overloads.iter().for_each(check);
    }
}

#[test]
fn every_texture_and_image_function_gives_the_type_that_it_declares() {
    use Dimension::{Buffer, Cube, D1, D2, D3};
    let names = texture::LOOKUPS
        .iter()
        .map(|row| row.0)
        .chain(image::FUNCTIONS.iter().map(|row| row.0));
    for name in names {
        let mut overloads = Vec::new();
        for (dimension, bits) in [D1, D2, D3, Cube, Buffer]
            .into_iter()
            .flat_map(|dimension| (0..16).map(move |bits| (dimension, bits)))
        {
            let [storage, arrayed, multisampled, depth] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
            let ty = ImageType {
                class: if storage {
                    ImageClass::Storage
                } else {
                    ImageClass::Combined
                },
                dimension,
                arrayed: arrayed && !matches!(dimension, D3 | Buffer),
                multisampled: multisampled && dimension == D2,
                scalar: if depth { Scalar::F32 } else { Scalar::U32 },
                depth: depth && !storage && dimension != D3,
            };
            overloads.extend(candidates(name, &[Type::Image(ty)]));
        }
        assert!(!overloads.is_empty(), "{name}");
        overloads.iter().for_each(check);
    }
}
