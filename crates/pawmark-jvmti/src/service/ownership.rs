//! Which classes are the service's own. No I/O.

use std::path::Path;

use crate::origin;

/// Beside those of a test's JVM, these never get probes.
const TOOLS: &[&str] = &["java/", "jdk/", "org/springframework/boot/loader/", "sun/"];

/// Parts of the names of classes that are made as a service runs, and have no source.
#[rustfmt::skip]
const GENERATED: &[&str] = &[
    "$$EnhancerBy", "$$FastClassBy", "$$Lambda", "$ByteBuddy$", "$HibernateInstantiator",
    "$HibernateProxy", "$MockitoMock$", "$Proxy$", "$auxiliary$", "/$Proxy", "CGLIB$$", "_$$_",
    "_Accessor_", "_Instantiator_",
];

/// A jar of the service's own may hold these, or be a copy of one.
#[rustfmt::skip]
const LIBRARIES: &[&str] = &[
    "_COROUTINE/", "akka/", "ch/qos/", "com/amazonaws/", "com/ctc/", "com/fasterxml/",
    "com/github/benmanes/", "com/google/", "com/mongodb/", "com/mysql/", "com/netflix/",
    "com/rabbitmq/", "com/squareup/", "com/sun/", "com/typesafe/", "com/zaxxer/", "feign/",
    "freemarker/", "groovy/", "io/dropwizard/", "io/grpc/", "io/helidon/", "io/javalin/", "io/ktor/",
    "io/lettuce/", "io/micrometer/", "io/micronaut/", "io/netty/", "io/opentelemetry/",
    "io/prometheus/", "io/quarkus/", "io/reactivex/", "io/smallrye/", "io/undertow/", "io/vertx/",
    "jakarta/", "javassist/", "javax/", "kotlin/", "kotlinx/", "okhttp3/", "okio/", "org/antlr/",
    "org/apache/", "org/aspectj/", "org/bouncycastle/", "org/codehaus/", "org/eclipse/",
    "org/flywaydb/", "org/glassfish/", "org/h2/", "org/hibernate/", "org/jboss/", "org/jetbrains/",
    "org/jooq/", "org/json/", "org/mariadb/", "org/objectweb/", "org/postgresql/",
    "org/reactivestreams/", "org/slf4j/", "org/springframework/", "org/sqlite/", "org/thymeleaf/",
    "org/yaml/", "reactor/", "redis/clients/", "retrofit2/", "scala/", "software/amazon/",
    "tools/jackson/",
];

/// Applications that use a library's package.
const SAMPLES: &[&str] = &["/example/", "/examples/", "/sample/", "/samples/"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Probes,
    /// It is the service's own, but outside the chosen packages.
    Whole,
    Nothing,
}

pub struct Ownership {
    sources: String,
    /// As in `com/shop/`.
    packages: Vec<String>,
    jdk: String,
}

/// Whether a class can have probes, wherever it comes from.
pub fn may_be_own(class: &str) -> bool {
    let is_tool = origin::is_tool(class) || TOOLS.iter().any(|package| class.starts_with(package));
    let is_generated = class.contains(['$', '_']) && GENERATED.iter().any(|it| class.contains(it));
    !is_tool && !is_generated
}

pub fn is_library(class: &str) -> bool {
    LIBRARIES.iter().any(|package| class.starts_with(package))
        && !SAMPLES.iter().any(|part| class.contains(part))
}

impl Ownership {
    /// `packages` is as in `com.shop,com.tax`.
    pub fn new(sources: &str, packages: &str, java_home: &str) -> Self {
        let packages = packages.split(',').map(|it| it.trim().trim_end_matches(['.', '*']));
        let packages = packages.filter(|it| !it.is_empty()).map(|it| it.replace('.', "/") + "/");
        // JDK 8 calls a folder within it its home.
        let jdk =
            java_home.strip_suffix("/jre").filter(|it| it.contains("jdk")).unwrap_or(java_home);
        Self { sources: sources.into(), packages: packages.collect(), jdk: jdk.into() }
    }

    pub fn is_in_jdk(&self, path: &str) -> bool {
        !self.jdk.is_empty() && Path::new(path).starts_with(&self.jdk)
    }

    /// `location` is the URL of the class's source, decoded and without its first scheme.
    pub fn treatment(&self, class: &str, location: Option<&str>) -> Treatment {
        if self.packages.iter().any(|package| class.starts_with(package)) {
            Treatment::Probes
        } else if !location.is_some_and(|location| self.is_own(class, location)) {
            Treatment::Nothing
        } else if self.packages.is_empty() {
            Treatment::Probes
        } else {
            Treatment::Whole
        }
    }

    fn is_own(&self, class: &str, location: &str) -> bool {
        if let Some((_, inner)) = location.rsplit_once("-INF/") {
            if inner.starts_with("classes") {
                return true;
            } else if inner.starts_with("lib") {
                return inner.contains("-SNAPSHOT") && !is_library(class);
            }
        }
        let path = ["file:", "nested:"].iter().find_map(|scheme| location.strip_prefix(scheme));
        let path = path.map_or(location, |path| path.split('!').next().unwrap_or(path));
        let is_agent = path.rsplit('/').next().is_some_and(|name| name.contains("javaagent"));
        let is_library = !path.ends_with('/') && is_library(class);
        !(is_library || is_agent || path.contains("/.gradle/") || self.is_in_jdk(path))
            && origin::is_own(path, &self.sources)
    }
}

#[cfg(test)]
mod tests {
    use super::Treatment::{Nothing, Probes, Whole};
    use super::*;

    #[test]
    fn a_class_is_the_services_own_by_its_place_and_its_package() {
        let ownership = Ownership::new("/shop", "", "/shop/jdk8/jre");
        for (class, location, treatment) in [
            ("org/apache/Patched", "/elsewhere/classes/", Probes),
            ("shop/Cart", "/shop/build/cart-all.jar", Probes),
            ("kotlin/Lazy", "/shop/build/cart-all.jar", Nothing),
            ("org/springframework/samples/Vet", "/shop/vets.jar", Probes),
            ("shop/Cart", "nested:/app.jar/!BOOT-INF/classes/!/", Probes),
            ("shop/Cart", "file:/app.jar!/BOOT-INF/classes!/", Probes),
            ("tax/Rate", "nested:/shop/a-1-SNAPSHOT.jar/!BOOT-INF/lib/tax-1.jar!/", Nothing),
            ("tax/Rate", "file:/app.jar!/BOOT-INF/lib/tax-1-SNAPSHOT.jar!/", Probes),
            ("shop/Cart", "/tomcat/webapps/shop/WEB-INF/classes/", Probes),
            ("tax/Rate", "/shop/webapps/shop/WEB-INF/lib/tax-1.jar", Nothing),
            ("tax/Rate", "file:/opt/tax.jar!/", Nothing),
            ("zipkin2/Span", "/shop/opentelemetry-javaagent.jar", Nothing),
            ("netscape/Object", "/shop/jdk8/lib/tools.jar", Nothing),
            ("build_4f", "/home/.gradle/caches/scripts/", Nothing),
        ] {
            assert_eq!(ownership.treatment(class, Some(location)), treatment, "{location}");
        }
    }

    #[test]
    fn chosen_packages_have_the_only_probes() {
        let ownership = Ownership::new("/shop", "tax, com.shop.*", "/jdk");
        assert_eq!(ownership.treatment("tax/Rate", None), Probes);
        assert_eq!(ownership.treatment("com/shop/Cart", Some("/opt/cart.jar")), Probes);
        assert_eq!(ownership.treatment("com/shopping/Cart", Some("/shop/classes/")), Whole);
        assert_eq!(ownership.treatment("taxi/Fare", Some("/opt/taxi.jar")), Nothing);
    }

    #[test]
    fn proxies_are_not_own_but_inlined_kotlin_is() {
        assert!(!may_be_own("shop/Cart$$SpringCGLIB$$0") && !may_be_own("shop/$Proxy7"));
        assert!(may_be_own("shop/Cart$total$$inlined$sortedBy$1"));
    }
}
