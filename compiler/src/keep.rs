//! Tables last as long as the program, so whatever goes into one is moved to memory that is never
//! freed.

/// `value`, for tables to refer to.
pub fn shared<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub trait Keep: AsRef<str> {
    /// This text, for a table.
    fn keep(&self) -> &'static str {
        Box::leak(self.as_ref().into())
    }
}

impl<T: AsRef<str> + ?Sized> Keep for T {}

pub trait KeepAll: IntoIterator + Sized {
    /// These items, for a table.
    fn keep_all(self) -> &'static [Self::Item] {
        Box::leak(self.into_iter().collect())
    }

    /// These texts, for a table.
    fn keep_texts(self) -> &'static [&'static str]
    where
        Self::Item: AsRef<str>,
    {
        self.into_iter().map(|text| text.keep()).keep_all()
    }
}

impl<T: IntoIterator> KeepAll for T {}
