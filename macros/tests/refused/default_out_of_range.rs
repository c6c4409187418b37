isaform_macros::define!("./defs", only = ["default_out_of_range"]);

fn main() {}
