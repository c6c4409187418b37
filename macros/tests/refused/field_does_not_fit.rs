isaform_macros::define!("./defs", only = ["field_does_not_fit"]);

fn main() {}
