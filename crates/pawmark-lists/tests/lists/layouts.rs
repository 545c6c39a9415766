use crate::{assert_refused, names, read, test};

#[test]
fn headers_come_in_any_case_order_and_spacing() {
    for name in ["NAME", " Title ", "test", "Test  Case", "test_case_name", "TestCase*", "Summary"]
    {
        let text = format!("Owner,DURATION (min),{name},Test steps\nQA,3,log in,Open\n");
        assert_eq!(read(text), [test("log in", "", &["Open"], Some(3.0))], "{name}");
    }
    assert_eq!(read("Summary,Title\nworks,log in\n"), [test("log in", "works", &[], None)]);
    assert_eq!(read("ID,Description\n17,works\n"), [test("17", "works", &[], None)]);
}

#[test]
fn a_cell_holds_steps_as_lines_or_as_a_list() {
    let steps = |cell: &str| read(format!("Name,Steps\na,\"{cell}\"")).remove(0).steps;
    for cell in
        ["Open\n\nPay", "- Open\n- Pay", "• Open\r\n• Pay", "1. Open\n2. Pay", "1)Open\n 2)Pay"]
    {
        assert_eq!(steps(cell), ["Open", "Pay"]);
    }
    assert_eq!(steps("1. Open\nthe shop\n2. Pay"), ["Open\nthe shop", "Pay"]);
    assert_eq!(steps("1.5 litres\n-3 degrees"), ["1.5 litres", "-3 degrees"]);
}

#[test]
fn steps_may_have_a_row_each() {
    let expected =
        [test("buy", "", &["Open", "Pay"], Some(3.0)), test("leave", "", &["Close"], None)];
    for text in [
        "Name,Steps,Minutes\nbuy,Open,3\n,Pay,\nleave,Close,",
        "Name,Steps,Minutes\nbuy,,\n,Open,1\n,Pay,2\n\nleave,Close,",
        "Name,Step,Minutes\nbuy,Open,3\nbuy,Pay,3\nleave,Close,",
        "ID,Name,Steps,Minutes\n1,buy,Open,3\n1,buy,Pay,3\n2,leave,Close,",
        "Name,Step,Description,Minutes\nbuy,1,Open,3\n,2,Pay,\nleave,Step 1,Close,",
        "Title,Test Step,Step Action,Minutes\nbuy,,,3\n,1,Open,\n,2,Pay,\nleave,1,Close,",
    ] {
        assert_eq!(read(text), expected, "{text}");
    }
}

#[test]
fn testrail() {
    let text = "ID,Title,Estimate,Expected Result,Preconditions,Section,Steps,Steps,Steps (Expected Result),Steps (Step)\n\
        C1,buy,1m 30s,,A user,Shop,,both,\"1. Shown\n2. Paid\",\"1. Open\n2. Pay\"\n\
        C2,leave,,Gone,,Shop,\"Close\nWait\",,,\n";
    let buy = test("buy", "Preconditions: A user", &["Open → Shown", "Pay → Paid"], Some(1.5));
    assert_eq!(read(text), [buy, test("leave", "", &["Close", "Wait", "Expected: Gone"], None)]);
}

#[test]
fn xray() {
    let text = "TCID;Test Summary;Test Priority;Component;Action;Data;Result\n\
        1;buy;High;Shop;Open;;Shown\n1;;;;Pay;Visa;Paid\n2;leave;Low;;Close;;\n";
    let buy = test("buy", "", &["Open → Shown", "Pay (Visa) → Paid"], None);
    assert_eq!(read(text), [buy, test("leave", "", &["Close"], None)]);
    assert_eq!(read("Name,Action,Result\nbuy,Open,passed")[0].steps, ["Open"]);
}

#[test]
fn zephyr() {
    let step = "Test Script (Step-by-Step) -";
    let text = format!(
        "Key,Name,Objective,Estimated Time,{step} Step,{step} Test Data,{step} Expected Result,Test Script (Plain Text)\n\
        S-T1,buy,It works,00:05,Open,,Shown,\n,,,,Pay,,,\nS-T2,leave,,,,,,Close\n"
    );
    let buy = test("buy", "It works", &["Open → Shown", "Pay"], Some(5.0));
    assert_eq!(read(text), [buy, test("leave", "", &["Close"], None)]);
}

#[test]
fn two_tests_never_become_one() {
    let twice = "row 3: another test is called `buy`, in row 2";
    assert_refused("Name,Steps\nbuy,Open\nbuy,Pay", twice);
    assert_refused("ID,Name,Step\n1,buy,Open\n2,buy,Pay", twice);
    assert_refused("Name,Section\nbuy,Web\nbuy,App", twice);
    assert_refused("Name,Description,Steps\nbuy,a,Open\n,b,Pay", "row 3: it has no name");
    assert_refused("ID,Name,Steps\n1,buy,Open\n2,,Pay", "row 3: it has no name");
    assert_refused("Name,Steps\n,Open", "row 2: it has no name");
    assert_eq!(names("Name,Steps\nbuy,Open\nleave,\nbuy,Open"), ["buy", "leave"]);
}
