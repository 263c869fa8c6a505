((method_declaration name: (name) @name) @test
 (#match? @name "^test"))

((method_declaration (attribute_list) @mark name: (name) @name) @test
 (#match? @mark "\\bTest\\b"))

((comment) @mark . (method_declaration name: (name) @name) @test
 (#match? @mark "@test\\b"))
