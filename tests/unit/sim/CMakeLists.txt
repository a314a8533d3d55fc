stampede_unit_test(sim stampede_sim)
