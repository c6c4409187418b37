isaform_macros::define!("./defs", only = ["fields_overlap"]);

fn main() {}
