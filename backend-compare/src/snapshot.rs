//! Keeps what `soft` has in the outputs of a step, so that the step can run again.

use isogfx_api::{
    Result,
    backend::{CommandList, Step, TextureRegion},
};

use super::{
    objects::{Details, Pair, SOFT, side_of},
    outputs::Outputs,
    plane::Plane,
    sides::Sides,
};

pub struct Snapshot<'a> {
    sides: &'a Sides,
    planes: Vec<(Plane, Vec<u8>)>,
    /// The copies that bring back multisampled texels, which have no bytes.
    copies_back: CommandList,
}

impl<'a> Snapshot<'a> {
    /// Keeps the planes, and the multisampled texels of the outputs.
    pub fn take(
        sides: &'a Sides,
        planes: impl Iterator<Item = Plane>,
        outputs: &Outputs,
    ) -> Result<Self> {
        let read = |plane| sides.read(&plane, SOFT).map(|bytes| (plane, bytes));
        let (mut copies, mut copies_back) = (CommandList::default(), CommandList::default());
        for TextureRegion { texture, region } in &outputs.multisampled {
            if let Details::Texture(_, desc, _) = Pair::details(texture) {
                let kept = sides.devices[SOFT].create_texture("a snapshot", desc)?;
                let [own, kept] =
                    [side_of(texture, SOFT).clone(), kept].map(|texture| TextureRegion {
                        texture,
                        region: *region,
                    });
                let (from, to) = (own.clone(), kept.clone());
                copies.steps.push(Step::CopyTexture { from, to });
                copies_back.steps.push(Step::CopyTexture {
                    from: kept,
                    to: own,
                });
            }
        }
        sides.run(SOFT, &copies)?;
        Ok(Self {
            sides,
            planes: planes.map(read).collect::<Result<_>>()?,
            copies_back,
        })
    }

    /// Puts it back on `soft`.
    pub fn restore(&self) -> Result<()> {
        self.write_planes(SOFT)?;
        self.sides.run(SOFT, &self.copies_back)
    }

    /// Gives one side the bytes of its planes.
    pub fn write_planes(&self, side: usize) -> Result<()> {
        let mut planes = self.planes.iter();
        planes.try_for_each(|(plane, bytes)| self.sides.write(plane, side, bytes))
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        self.sides
            .recycle(self.planes.drain(..).map(|(_, bytes)| bytes));
    }
}
