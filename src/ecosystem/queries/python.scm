([(function_definition name: (_) @name)
  (decorated_definition definition: (function_definition name: (_) @name))] @test
 (#match? @name "^test"))

(class_definition name: (_) @name superclasses: (_)? @head) @group

; Runners may never see what is defined inside these.
[(function_definition) (if_statement) (try_statement) (with_statement) (for_statement)] @hidden
