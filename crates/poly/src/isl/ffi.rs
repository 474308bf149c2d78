//! The functions of isl that we call. Each object is an untyped pointer.

use std::ffi::{c_char, c_int, c_long, c_ulong, c_void};

pub type Raw = *mut c_void;

unsafe extern "C" {
    pub fn free(memory: *mut c_void);

    pub fn isl_ctx_alloc() -> Raw;
    pub fn isl_ctx_free(context: Raw);
    pub fn isl_ctx_set_max_operations(context: Raw, most: c_ulong);
    pub fn isl_options_set_on_error(context: Raw, action: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_coefficient(context: Raw, most: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_constant_term(context: Raw, most: c_int) -> c_int;
    pub fn isl_options_set_schedule_maximize_band_depth(context: Raw, is_on: c_int) -> c_int;
    pub fn isl_options_set_schedule_serialize_sccs(context: Raw, is_on: c_int) -> c_int;

    pub fn isl_set_read_from_str(context: Raw, text: *const c_char) -> Raw;
    pub fn isl_set_copy(set: Raw) -> Raw;
    pub fn isl_set_free(set: Raw) -> Raw;
    pub fn isl_set_is_empty(set: Raw) -> c_int;
    pub fn isl_set_intersect(first: Raw, second: Raw) -> Raw;
    pub fn isl_set_subtract(first: Raw, second: Raw) -> Raw;
    pub fn isl_set_union(first: Raw, second: Raw) -> Raw;
    pub fn isl_set_params(set: Raw) -> Raw;
    pub fn isl_set_coalesce(set: Raw) -> Raw;
    pub fn isl_set_dim_min(set: Raw, dimension: c_int) -> Raw;
    pub fn isl_set_dim_max(set: Raw, dimension: c_int) -> Raw;

    pub fn isl_union_set_read_from_str(context: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_map_read_from_str(context: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_map_copy(map: Raw) -> Raw;
    pub fn isl_union_map_free(map: Raw) -> Raw;
    pub fn isl_union_map_coalesce(map: Raw) -> Raw;
    pub fn isl_union_map_to_str(map: Raw) -> *mut c_char;

    pub fn isl_schedule_constraints_on_domain(domain: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_validity(constraints: Raw, dependences: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_proximity(constraints: Raw, dependences: Raw) -> Raw;
    pub fn isl_schedule_constraints_set_coincidence(constraints: Raw, dependences: Raw) -> Raw;
    pub fn isl_schedule_constraints_compute_schedule(constraints: Raw) -> Raw;
    pub fn isl_schedule_get_map(schedule: Raw) -> Raw;
    pub fn isl_schedule_free(schedule: Raw) -> Raw;

    pub fn isl_ast_build_from_context(parameters: Raw) -> Raw;
    pub fn isl_ast_build_free(build: Raw) -> Raw;
    pub fn isl_ast_build_node_from_schedule_map(build: Raw, schedule: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_set(build: Raw, set: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_pw_aff(build: Raw, function: Raw) -> Raw;

    pub fn isl_ast_node_free(node: Raw) -> Raw;
    pub fn isl_ast_node_get_type(node: Raw) -> c_int;
    pub fn isl_ast_node_for_get_iterator(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_init(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_cond(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_inc(node: Raw) -> Raw;
    pub fn isl_ast_node_for_get_body(node: Raw) -> Raw;
    pub fn isl_ast_node_if_get_cond(node: Raw) -> Raw;
    pub fn isl_ast_node_if_get_then(node: Raw) -> Raw;
    pub fn isl_ast_node_if_has_else(node: Raw) -> c_int;
    pub fn isl_ast_node_if_get_else(node: Raw) -> Raw;
    pub fn isl_ast_node_block_get_children(node: Raw) -> Raw;
    pub fn isl_ast_node_user_get_expr(node: Raw) -> Raw;
    pub fn isl_ast_node_list_n_ast_node(list: Raw) -> c_int;
    pub fn isl_ast_node_list_get_ast_node(list: Raw, index: c_int) -> Raw;
    pub fn isl_ast_node_list_free(list: Raw) -> Raw;

    pub fn isl_ast_expr_free(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_op_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_op_n_arg(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_op_arg(expr: Raw, index: c_int) -> Raw;
    pub fn isl_ast_expr_get_val(expr: Raw) -> Raw;
    pub fn isl_ast_expr_to_C_str(expr: Raw) -> *mut c_char;
    pub fn isl_val_get_num_si(value: Raw) -> c_long;
    pub fn isl_val_free(value: Raw) -> Raw;
}
