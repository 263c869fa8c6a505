((call_expression function: (_) @head arguments: (arguments . (_) @name)) @test
 (#match? @head "^(x?it|x?test|specify|tape|(t|tap|Deno)[.]test)($|[.](only|skip|todo|each|for|concurrent|sequential|serial|fails|failing|skipIf|runIf)($|[.(`<]))"))

((call_expression function: (_) @head arguments: (arguments . (_) @name)) @group
 (#match? @head "^(describe|suite|context)($|[.])"))
