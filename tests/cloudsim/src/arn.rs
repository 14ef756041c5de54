//! Amazon Resource Names, in the commercial partition.

#[derive(Clone, Copy)]
pub struct Arn<'a> {
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", "aws", service, region, account, resource]
                if !service.is_empty() && !resource.is_empty() && !text.contains(' ') =>
            {
                Some(Self { service, region, account, resource })
            }
            _ => None,
        }
    }

    /// What comes before the resource's id, such as `subnet`.
    pub fn kind(&self) -> &'a str {
        self.resource.split(['/', ':']).next().unwrap_or_default()
    }
}
