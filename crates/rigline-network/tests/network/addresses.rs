use rigline_network::{Config, Network, NetworkError, PortRequest, SegmentConfig, free_subnet};

use crate::{lab, start};

fn fixed(machine: &str, address: &str) -> PortRequest {
    let mut request = PortRequest::new(machine, "front");
    request.address = Some(address.parse().unwrap());
    request
}

#[test]
fn fixed_addresses_are_reserved_first_and_nics_keep_their_order() {
    let mut config = lab();
    let requests = [PortRequest::new("two", "front"), fixed("two", "10.8.0.3")];
    config.add_ports(requests).unwrap();
    let addresses = config
        .nics("two")
        .into_iter()
        .map(|nic| nic.address.to_string());
    assert_eq!(Vec::from_iter(addresses), ["10.8.0.4/24", "10.8.0.3/24"]);
}

#[test]
fn a_refused_batch_adds_nothing() {
    for (address, error) in [
        ("10.8.0.2", "10.8.0.2 is already taken by \"far\""),
        (
            "10.8.0.255",
            "10.8.0.255 is not a host address of 10.8.0.0/24",
        ),
        (
            "10.8.0.1",
            "10.8.0.1 is already taken by the segment's DHCP and DNS server",
        ),
    ] {
        let mut config = lab();
        let result = config.add_ports([fixed("x", "10.8.0.9"), fixed("y", address)]);
        assert_eq!(result.unwrap_err().to_string(), error);
        assert_eq!(config, lab());
    }
}

#[test]
fn a_gateway_guest_takes_the_first_address_and_the_services_move() {
    let mut config = lab();
    let mut request = PortRequest::new("router", "front");
    request.gateway = true;
    config.add_port(request).unwrap();
    let (_network, [router, far]) = start(config, ["router", "far"]);
    assert_eq!(far.nic.gateway, Some(router.ip()));
    assert_eq!(far.nic.dns, "10.8.0.254".parse().ok());
    assert!(far.reaches(&router));
}

#[test]
fn the_default_route_is_on_the_nic_that_leads_outside() {
    let mut config = lab();
    let out = SegmentConfig::with_nat("out", free_subnet(&[]).unwrap());
    config.add_segment(out).unwrap();
    config.add_port(PortRequest::new("a", "out")).unwrap();
    let gateways = config.nics("a").into_iter().map(|nic| nic.gateway);
    assert_eq!(Vec::from_iter(gateways), [None, "10.213.0.1".parse().ok()]);
}

#[test]
fn stored_state_continues_where_it_stopped() {
    let (network, []) = start(lab(), []);
    let rule = network.segment("back").unwrap().block("10.7.0.4").unwrap();
    network.cut("a", "b").unwrap();
    let stored = serde_json::to_string(&network.config()).unwrap();

    let (fork, [a, b, c]) = start(serde_json::from_str(&stored).unwrap(), ["a", "b", "c"]);
    assert_eq!(fork.nics("b"), network.nics("b"));
    assert!(!a.reaches(&b) && !a.reaches(&c));
    assert!(fork.segment("back").unwrap().unblock(rule));
    assert!(a.reaches(&c));

    let damaged: Config =
        serde_json::from_str(&stored.replace("\"segment\":1", "\"segment\":9")).unwrap();
    assert!(matches!(
        Network::start(damaged),
        Err(NetworkError::UnreadableState)
    ));
}
