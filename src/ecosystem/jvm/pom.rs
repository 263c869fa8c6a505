//! Reads `pom.xml`.

use std::ops::Range;

use roxmltree::{Document, Node};

use crate::ecosystem::manifest::grouped;
use crate::ecosystem::{Dependencies, SplitFile, blocks};

/// The text of the child element `name`. Empty if there is none.
fn value<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.children().find(|child| child.has_tag_name(name)).and_then(|it| it.text()).unwrap_or_default().trim()
}

fn elements<'a, 'input>(
    pom: &'a Document<'input>,
    names: &'a [&str],
) -> impl Iterator<Item = Node<'a, 'input>> {
    pom.descendants().filter(|node| names.contains(&node.tag_name().name()))
}

pub fn dependencies(text: &str) -> Option<Dependencies> {
    let pom = Document::parse(text).ok()?;
    let dependency = |node: Node| {
        let written = value(node, "version");
        let property = written.strip_prefix("${").and_then(|it| it.strip_suffix('}')).unwrap_or_default();
        let defined = elements(&pom, &["properties"]).map(|all| value(all, property));
        let version = defined.chain([written]).find(|it| !it.is_empty()).unwrap_or("managed");
        let name = format!("{}:{}", value(node, "groupId"), value(node, "artifactId"));
        (grouped(&name, value(node, "scope")), version.to_owned())
    };
    Some(elements(&pom, &["dependency"]).map(dependency).collect())
}

/// The folders of the modules, as they are written.
pub fn modules(text: &str) -> Vec<String> {
    let Ok(pom) = Document::parse(text) else { return Vec::new() };
    let named = elements(&pom, &["module", "subproject"]).filter_map(|node| node.text());
    named.map(|folder| folder.trim().trim_end_matches("/pom.xml").to_owned()).collect()
}

fn test_blocks(text: &str) -> Vec<Range<usize>> {
    let Ok(pom) = Document::parse(text) else { return Vec::new() };
    let is_for_tests = |node: &Node| match node.tag_name().name() {
        "dependency" => value(*node, "scope") == "test",
        "plugin" => value(*node, "artifactId") == "maven-surefire-plugin",
        name => name == "testResources",
    };
    let outermost = pom
        .descendants()
        .filter(|node| is_for_tests(node) && !node.ancestors().skip(1).any(|it| is_for_tests(&it)));
    outermost.filter_map(|node| blocks::whole_lines(text, node.range())).collect()
}

pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    blocks::divide(test_blocks, |line| line.ends_with("dependencies>") || line.starts_with("<!--"), old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pom(dependencies: &str) -> String {
        let start =
            r#"<project xmlns="http://maven.apache.org/POM/4.0.0"><properties><v>1.2</v></properties>"#;
        format!(
            "{start}\n<modules><module> a/pom.xml </module></modules>\n<dependencies>\n{dependencies}</dependencies>\n</project>\n"
        )
    }

    const MAIN: &str =
        "  <dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version></dependency>\n";
    const FOR_TESTS: &str = "  <dependency>\n<exclusions><exclusion><groupId>x</groupId></exclusion></exclusions><groupId>g</groupId><artifactId>t</artifactId>\n<scope> test </scope></dependency>\n";

    #[test]
    fn properties_are_filled_in_and_comments_are_left_out() {
        let text = pom(&format!("{MAIN}{FOR_TESTS}<!--{}-->", MAIN.replace(">a<", ">b<")));
        let expected =
            [("g:a", "1.2"), ("g:t (test)", "managed")].map(|(name, version)| (name.into(), version.into()));
        assert_eq!(dependencies(&text), Some(Dependencies::from(expected)));
        assert_eq!(modules(&text), ["a"]);
    }

    #[test]
    fn red_gets_a_new_dependency_of_the_tests_and_not_one_of_the_product() {
        let divided = divide(&pom(""), &pom(&format!("{MAIN}{FOR_TESTS}"))).unwrap();
        assert_eq!(divided.red, pom(FOR_TESTS));
        assert!(divided.tests.is_some() && divided.fix.is_some());
    }
}
