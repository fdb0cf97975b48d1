//! The vertices and indices that the runner makes up for a draw.

/// The clip-space corners of a `DRAW_RECT`, as a strip, or of a `DRAW_GRID`, as a list. Each step
/// rounds as it does in Amber, which decides the pixels on an edge.
pub(super) fn rectangle(
    position: [f32; 2],
    size: [f32; 2],
    cells: Option<[u32; 2]>,
    framebuffer: [u32; 2],
) -> Vec<[f32; 2]> {
    let [columns, rows] = cells.unwrap_or([1, 1]);
    let line = |axis: usize, index: u32, count: u32| {
        let side = framebuffer[axis] as f32;
        let (start, length) = (position[axis] / side * 2.0 - 1.0, size[axis] / side * 2.0);
        start + length / count as f32 * index as f32
    };
    let mut vertices = Vec::new();
    for row in 0..rows {
        let [top, bottom] = [row, row + 1].map(|row| line(1, row, rows));
        for column in 0..columns {
            let [left, right] = [column, column + 1].map(|column| line(0, column, columns));
            let (a, b, c, d) = ([left, bottom], [left, top], [right, bottom], [right, top]);
            match cells {
                None => vertices.extend([a, b, c, d]),
                Some(_) => vertices.extend([c, a, b, c, b, d]),
            }
        }
    }
    vertices
}

/// The triangle list of a fan, with Vulkan's winding and provoking vertices.
pub(super) fn fan_as_list(fan: &[u32]) -> Vec<u32> {
    fan.windows(2)
        .skip(1)
        .flat_map(|edge| [edge[0], edge[1], fan[0]])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_is_a_strip_from_its_lower_left_corner() {
        let strip = rectangle([0.0, 25.0], [50.0, 75.0], None, [100, 100]);
        assert_eq!(strip, [[-1.0, 1.0], [-1.0, -0.5], [0.0, 1.0], [0.0, -0.5]]);
    }

    #[test]
    fn the_hub_of_a_fan_comes_last() {
        assert_eq!(fan_as_list(&[7, 8, 9, 10]), [8, 9, 7, 9, 10, 7]);
        assert!(fan_as_list(&[7, 8]).is_empty());
    }
}
