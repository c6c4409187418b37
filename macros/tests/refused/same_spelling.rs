isaform_macros::define!("./defs", only = ["same_spelling"]);

fn main() {}
