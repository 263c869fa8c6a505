((function_declaration name: (identifier) @name) @test
 (#match? @name "^(Test|Example|Fuzz)")
 (#not-eq? @name "TestMain"))

; A method of a suite.
((method_declaration name: (field_identifier) @name) @test
 (#match? @name "^Test"))
