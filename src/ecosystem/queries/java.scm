((method_declaration
   (modifiers [(marker_annotation name: (_) @mark) (annotation name: (_) @mark)])
   name: (identifier) @name) @test
 (#match? @mark "(Test|TestFactory|TestTemplate)$"))

; JUnit 3 goes by the name.
((method_declaration (modifiers "public") type: (void_type) name: (identifier) @name) @test
 (#match? @name "^test"))

; TestNG's mark on a class makes a test of each public method.
((class_declaration
   (modifiers [(marker_annotation name: (_) @mark) (annotation name: (_) @mark)])
   body: (class_body
     (method_declaration (modifiers "public") type: (void_type) name: (identifier) @name) @test))
 (#match? @mark "(^|[.])Test$"))
