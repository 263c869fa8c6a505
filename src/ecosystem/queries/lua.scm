((function_call name: (identifier) @head arguments: (arguments . (_) @name)) @test
 (#any-of? @head "it" "test" "spec"))
