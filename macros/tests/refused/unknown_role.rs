isaform_macros::define!("./defs", only = ["unknown_role"]);

fn main() {}
