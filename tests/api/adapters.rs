//! Choosing an adapter, and what messages offer on it.

use isogfx::*;

use crate::support::*;

tests![
    an_adapter_is_chosen_by_position_or_name,
    a_choice_never_falls_back,
    a_message_offers_only_what_the_device_can_have,
];

fn choose(backend: Backend, adapter: AdapterChoice) -> Result<Device> {
    open(DeviceOptions {
        adapter,
        ..backend.into()
    })
}

fn an_adapter_is_chosen_by_position_or_name(rig: &Rig) -> Result<()> {
    let own = adapters()
        .into_iter()
        .enumerate()
        .filter(|(_, adapter)| adapter.backend == rig.backend());
    for (position, adapter) in own {
        for choice in [
            AdapterChoice::Index(position),
            AdapterChoice::Named(adapter.name.to_uppercase()),
        ] {
            assert_eq!(choose(rig.backend(), choice.clone())?.name(), adapter.name);
            if std::env::var_os("ISOGFX_BACKEND").is_none() {
                let device = choose(Backend::Auto, choice)?;
                assert_eq!(
                    (device.backend(), device.name()),
                    (adapter.backend, &*adapter.name)
                );
            }
        }
    }
    Ok(())
}

fn a_choice_never_falls_back(rig: &Rig) -> Result<()> {
    for backend in [Backend::Auto, rig.backend()] {
        refused!(
            choose(backend, AdapterChoice::Named("abacus".into())),
            NoDevice,
            "`abacus`"
        );
        refused!(
            choose(backend, AdapterChoice::Index(99)),
            NoDevice,
            "position 99"
        );
    }
    let of_the_other_back_end = usize::from(rig.backend() == Backend::Soft);
    refused!(
        choose(rig.backend(), AdapterChoice::Index(of_the_other_back_end)),
        NoDevice,
        "position"
    );
    Ok(())
}

fn a_message_offers_only_what_the_device_can_have(rig: &Rig) -> Result<()> {
    let error = rig
        .create_query_set("queries", QueryKind::Occlusion, 1)
        .unwrap_err();
    let Error::MissingFeature {
        what,
        features,
        offered: true,
    } = error.clone()
    else {
        panic!("{error}");
    };
    assert!(rig.info().offered_features.contains(features));
    assert!(
        error
            .to_string()
            .ends_with("ask for it when the device opens")
    );
    let lacking = Error::MissingFeature {
        what,
        features,
        offered: false,
    };
    assert!(
        lacking
            .to_string()
            .ends_with("which this adapter does not offer")
    );

    let unused = TextureDesc::d2(1, 1, Format::Rgb9e5Ufloat, TextureUsage::empty());
    breaks!(
        rig.create_texture("unused", unused),
        EmptyUsage,
        "some of: sampled, copy-src, copy-dst"
    );
    Ok(())
}
