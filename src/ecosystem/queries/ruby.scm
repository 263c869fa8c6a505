((method name: (_) @name) @test
 (#match? @name "^test"))

((call method: (identifier) @verb arguments: (argument_list . (_) @name) block: (_)) @test
 (#any-of? @verb "it" "test" "specify" "example" "scenario" "should"))

; An example without a title.
((call method: (identifier) @verb !arguments block: (_)) @test
 (#any-of? @verb "it" "specify"))
