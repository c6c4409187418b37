isaform_macros::define!("./defs", only = ["unknown_name"]);

fn main() {}
