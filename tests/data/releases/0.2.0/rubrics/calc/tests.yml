fix: [test_add.Calc.test_add]
keep: [test_sub.Calc.test_sub]
