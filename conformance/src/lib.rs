//! Script runner, comparison, generators and test helpers of isogfx.
