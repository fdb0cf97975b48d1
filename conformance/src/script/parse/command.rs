//! `RUN`, `CLEAR`, `COPY`, `EXPECT` and `REPEAT`.

use isogfx_api::Topology as Native;

use super::{Parser, data::checked};
use crate::script::{
    Action, BufferId, ClearValue, ColourProbe, Command, Comparator, DrawArrays, Expectation,
    Likeness, Margin, PipelineId, Topology, Work,
    lexer::{Result, parse_number},
};

/// The most cells of a `DRAW_GRID`.
const MAX_GRID_CELLS: u64 = 1 << 22;

const TOPOLOGIES: [(&str, Topology); 11] = [
    ("POINT_LIST", Topology::Native(Native::PointList)),
    ("LINE_LIST", Topology::Native(Native::LineList)),
    ("LINE_STRIP", Topology::Native(Native::LineStrip)),
    ("TRIANGLE_LIST", Topology::Native(Native::TriangleList)),
    ("TRIANGLE_STRIP", Topology::Native(Native::TriangleStrip)),
    (
        "LINE_LIST_WITH_ADJACENCY",
        Topology::Native(Native::LineListAdjacency),
    ),
    (
        "LINE_STRIP_WITH_ADJACENCY",
        Topology::Native(Native::LineStripAdjacency),
    ),
    (
        "TRIANGLE_LIST_WITH_ADJACENCY",
        Topology::Native(Native::TriangleListAdjacency),
    ),
    (
        "TRIANGLE_STRIP_WITH_ADJACENCY",
        Topology::Native(Native::TriangleStripAdjacency),
    ),
    ("TRIANGLE_FAN", Topology::TriangleFan),
    ("PATCH_LIST", Topology::PatchList),
];

const COMPARATORS: [(&str, Comparator); 6] = [
    ("EQ", Comparator::Equal),
    ("NE", Comparator::NotEqual),
    ("LT", Comparator::Less),
    ("LE", Comparator::LessOrEqual),
    ("GT", Comparator::Greater),
    ("GE", Comparator::GreaterOrEqual),
];

/// The margin of a colour probe that gives none: just over half a step of 8 bits.
const DEFAULT_COLOUR_MARGIN: Margin = Margin::Absolute(0.002);

impl Parser<'_> {
    /// Reads a command that may also stand in a `REPEAT`.
    pub(super) fn parse_command(&mut self, keyword: &str) -> Result<Command> {
        let line = self.lexer.line();
        let action = match keyword {
            "RUN" => self.parse_run()?,
            "CLEAR" => Action::Clear(self.graphics_pipeline()?),
            "CLEAR_COLOR" => {
                let pipeline = self.graphics_pipeline()?;
                let colour = [self.byte()?, self.byte()?, self.byte()?, self.byte()?];
                Action::SetClearValue(pipeline, ClearValue::Colour(colour))
            }
            "CLEAR_DEPTH" => Action::SetClearValue(
                self.graphics_pipeline()?,
                ClearValue::Depth(self.lexer.float()?),
            ),
            "CLEAR_STENCIL" => {
                Action::SetClearValue(self.graphics_pipeline()?, ClearValue::Stencil(self.byte()?))
            }
            "COPY" => self.parse_copy()?,
            "EXPECT" => {
                let buffer = self.buffer()?;
                Action::Expect(buffer, self.parse_expectation(buffer)?)
            }
            _ => return Err(self.lexer.error(format!("unknown command `{keyword}`"))),
        };
        self.lexer.end_statement()?;
        Ok(Command { line, action })
    }

    pub(super) fn parse_repeat(&mut self) -> Result<Command> {
        let line = self.lexer.line();
        let turns = self.lexer.positive()?;
        let mut body = Vec::new();
        while let Some(keyword) = self.lexer.next_in_block(line)? {
            if keyword == "REPEAT" {
                return Err(self.lexer.error("a `REPEAT` cannot hold another"));
            }
            body.push(self.parse_command(keyword)?);
        }
        Ok(Command {
            line,
            action: Action::Repeat(turns, body),
        })
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.lexer.integer_in(0..=255)? as u8)
    }

    fn graphics_pipeline(&mut self) -> Result<PipelineId> {
        let id = self.pipeline_ids.find(&mut self.lexer)?;
        match self.script.pipelines[id].is_graphics {
            true => Ok(id),
            false => Err(self.lexer.error("this command needs a graphics pipeline")),
        }
    }

    fn parse_run(&mut self) -> Result<Action> {
        let timed = self.lexer.eat("TIMED_EXECUTION");
        let pipeline = self.pipeline_ids.find(&mut self.lexer)?;
        let lexer = &mut self.lexer;
        let work = if !self.script.pipelines[pipeline].is_graphics {
            Work::Dispatch([lexer.integer()?, lexer.integer()?, lexer.integer()?])
        } else if lexer.eat("DRAW_ARRAY") {
            Work::Arrays(self.parse_draw_arrays(pipeline)?)
        } else if let Some(is_grid) = lexer.take(|word| match word {
            "DRAW_RECT" => Some(false),
            "DRAW_GRID" => Some(true),
            _ => None,
        }) {
            self.parse_rectangle(is_grid)?
        } else {
            return Err(lexer.expected("`DRAW_ARRAY`, `DRAW_RECT` or `DRAW_GRID`"));
        };
        Ok(Action::Run {
            pipeline,
            timed,
            work,
        })
    }

    fn parse_rectangle(&mut self, is_grid: bool) -> Result<Work> {
        let lexer = &mut self.lexer;
        let position = [lexer.keyword("POS")?.float()?, lexer.float()?];
        let size = [lexer.keyword("SIZE")?.float()?, lexer.float()?];
        let mut cells = None;
        if is_grid {
            let [columns, rows] = [lexer.keyword("CELLS")?.positive()?, lexer.positive()?];
            if u64::from(columns) * u64::from(rows) > MAX_GRID_CELLS {
                return Err(lexer.error(format!("a grid may have {MAX_GRID_CELLS} cells")));
            }
            cells = Some([columns, rows]);
        }
        Ok(Work::Rectangle {
            position,
            size,
            cells,
        })
    }

    fn parse_draw_arrays(&mut self, pipeline: PipelineId) -> Result<DrawArrays> {
        let lexer = &mut self.lexer;
        let topology = lexer.keyword("AS")?.one_of(&TOPOLOGIES)?;
        let mut draw = DrawArrays {
            topology,
            indexed: false,
            start: 0,
            count: 0,
            first_instance: 0,
            instances: 1,
        };
        let mut count = None;
        while let Some(option) = lexer.try_word() {
            match option {
                "INDEXED" => draw.indexed = true,
                "START_IDX" => draw.start = lexer.integer()?,
                "COUNT" => count = Some(lexer.integer()?),
                "START_INSTANCE" => draw.first_instance = lexer.integer()?,
                "INSTANCE_COUNT" => draw.instances = lexer.integer()?,
                _ => return Err(lexer.error(format!("unknown option `{option}` of DRAW_ARRAY"))),
            }
        }
        let pipeline = &self.script.pipelines[pipeline];
        let counted = match draw.indexed {
            true => Some(
                pipeline
                    .indices
                    .ok_or_else(|| lexer.error("INDEXED needs INDEX_DATA"))?,
            ),
            false => pipeline.vertex_data.first().map(|data| data.buffer),
        };
        let all = counted.map(|buffer| self.script.buffers[buffer].count as u32);
        draw.count = count
            .or_else(|| all?.checked_sub(draw.start))
            .ok_or_else(|| lexer.error("without a COUNT, there must be data from START_IDX on"))?;
        Ok(draw)
    }

    fn parse_copy(&mut self) -> Result<Action> {
        let from = self.buffer()?;
        self.lexer.keyword("TO")?;
        let to = self.buffer()?;
        let Ok([source, target]) = self.script.buffers.get_disjoint_mut([from, to]) else {
            return Err(self.lexer.error("a buffer cannot be copied to itself"));
        };
        if source.element.size != target.element.size {
            return Err(self
                .lexer
                .error("both buffers of a COPY must have one data type"));
        }
        (target.count, target.image) = (source.count, source.image);
        Ok(Action::Copy { from, to })
    }

    fn parse_expectation(&mut self, buffer: BufferId) -> Result<Expectation> {
        let likeness: fn(f64) -> Likeness = if self.lexer.eat("IDX") {
            let x = self.lexer.integer()?;
            return match self.lexer.try_integer() {
                Some(y) => self.parse_colour_probe([x, y]),
                None => self.parse_values(buffer, x as usize),
            };
        } else if self.lexer.eat("EQ_BUFFER") {
            return Ok(Expectation::Like(self.buffer()?, Likeness::SameBytes));
        } else if self.lexer.eat("RMSE_BUFFER") {
            Likeness::Rmse
        } else if self.lexer.eat("EQ_HISTOGRAM_EMD_BUFFER") {
            Likeness::HistogramDistance
        } else {
            return Err(self
                .lexer
                .expected("IDX, EQ_BUFFER, RMSE_BUFFER or EQ_HISTOGRAM_EMD_BUFFER"));
        };
        let other = self.buffer()?;
        let most = self.lexer.keyword("TOLERANCE")?.float()?;
        Ok(Expectation::Like(other, likeness(most.into())))
    }

    fn parse_values(&mut self, buffer: BufferId, offset: usize) -> Result<Expectation> {
        let comparator = match self.parse_margins()?.first() {
            Some(&margin) => self
                .lexer
                .keyword("EQ")
                .map(|_| Comparator::Within(margin))?,
            None => self.lexer.one_of(&COMPARATORS)?,
        };
        let element = &self.script.buffers[buffer].element;
        if !offset.is_multiple_of(element.size) {
            return Err(self.lexer.error(format!(
                "IDX counts bytes, and {offset} is no multiple of the element's {}",
                element.size
            )));
        }
        let mut values = Vec::new();
        for &field in element.values.iter().cycle() {
            match self.lexer.take(parse_number) {
                Some(value) => values.push(checked(&self.lexer, field, value)?),
                None if values.is_empty() => return Err(self.lexer.expected("a number")),
                None => break,
            }
        }
        Ok(Expectation::Values {
            offset,
            comparator,
            values,
        })
    }

    fn parse_colour_probe(&mut self, position: [u32; 2]) -> Result<Expectation> {
        let size = [
            self.lexer.keyword("SIZE")?.positive()?,
            self.lexer.positive()?,
        ];
        let channels = self.lexer.one_of(&[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
        let colour = (0..channels).map(|_| self.byte()).collect::<Result<_>>()?;
        let margins = match self.parse_margins()?[..] {
            [] => [DEFAULT_COLOUR_MARGIN; 4],
            [red, green, blue, alpha] => [red, green, blue, alpha],
            // Amber's rule, even for three margins.
            [first, ..] => [first; 4],
        };
        Ok(Expectation::Colour(ColourProbe {
            position,
            size,
            colour,
            margins,
        }))
    }

    /// Reads a `TOLERANCE` and its numbers, if one comes next.
    fn parse_margins(&mut self) -> Result<Vec<Margin>> {
        let mut margins = Vec::new();
        if !self.lexer.eat("TOLERANCE") {
            return Ok(margins);
        }
        while let Some((amount, has_sign)) = self.lexer.take(|word| {
            let amount = parse_number(word.trim_end_matches('%'))?.to_f64();
            (amount >= 0.0).then_some((amount, word.ends_with('%')))
        }) {
            margins.push(match has_sign || self.lexer.eat("%") {
                true => Margin::Percent(amount),
                false => Margin::Absolute(amount),
            });
        }
        match margins.len() {
            1..=4 => Ok(margins),
            _ => Err(self
                .lexer
                .error("TOLERANCE takes one to four numbers, none of them negative")),
        }
    }
}
