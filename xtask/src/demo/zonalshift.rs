use crate::stack::Stack;
pub fn tell(_: &Stack) -> anyhow::Result<()> { Ok(()) }
