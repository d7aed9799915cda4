"""Logs as boards print them and terminals save them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from treegen import InputError
from treegen.tables import Dialect, read_like, read_table

TEMP = [20.5, 21.25, -3.5, 19.75, 22.5, 18.25, 20.75, 23.5, 17.5, 21.5, 19.5, 24.25]
HUM = [41, 57, 33, 68, 45, 52, 39, 61, 47, 55, 36, 64]
FAN = ["on", "off", "off"] * 4


def log(form):
    return "".join(
        form.format(t=t, h=h, f=f, n=n) for n, (t, h, f) in enumerate(zip(TEMP, HUM, FAN, strict=True))
    )


def assert_read(table, names):
    assert table.features.to_dict("list") == dict(zip(names, [TEMP, HUM], strict=True))
    assert table.label.tolist() == FAN


@pytest.mark.parametrize(
    "form",
    [
        "temp: {t}\nhum: {h}\nfan: {f}\n",
        "temp = {t} *C\r\nhum = {h} %\r\nfan = {f}\r\n\r\n",
        "--------\ntemp:\t{t}°C\nhum:   {h}% wet\nfan: {f}\n",
        "Date: 2025-03-01 10:{n:02}:00\ntemp: {t}\nhum: {h}\nfan: {f}\nSent.\n",
        "temp:{t},hum:{h},fan:{f}\n",
        "temp：{t}℃，hum：{h}%，fan：{f}\n",
        "temp -> {t}\nhum -> {h}\nfan -> {f}\n",
        "temp is {t} C, hum is {h} %, {f}\n",
        "2025-03-01 10:{n:02}\ntemp: {t}\nhum: {h}\nfan: {f}\n",
        "10:00:{n:02} temp: {t}\n10:00:{n:02} hum: {h}\n10:00:{n:02} fan: {f}\n",
        "temp:{t} hum:{h} {f}\n",
        "temp={t};hum={h};fan={f};\n",
        "temp={t}&hum={h}&fan={f}\n",
        ">temp:{t}\n>hum:{h}\n>fan:{f}\n",
        "temp = {t} | hum = {h} | fan = {f}\n",
        "temp: {t} C hum: {h} %RH fan: {f}\n",
        "DHT22 -> temp: {t} °C, hum: {h} %\nfan: {f}\n",
        "10:42:{n:02}.100 -> temp: {t} *C\thum: {h} %\tfan: {f}\n",
        "2025-03-01T10:00:{n:02}Z INFO temp={t} hum={h} fan={f}\n",
        "\x1b[0;32mI (10{n:02}0) main: temp={t}, hum={h}, fan={f}\x1b[0m\n",
        "{{'temp': {t}, 'hum': {h}, 'fan': '{f}'}}\n",
        '{{"temp": {t}, "hum": {h}, "fan": "{f}"}}\n',
        'home/room {{"temp":{t},"hum":{h},"fan":"{f}"}}\n',
    ],
)
@pytest.mark.parametrize(
    "banner", ["", "rst:0x1 (POWERON),boot:0x13\nload:0x3f,len:4\nload:0x40,len:8\nReady!\n"]
)
def test_named_values_become_columns(write, form, banner):
    assert_read(read_table(write(banner + log(form), "log.txt")), ["temp", "hum"])


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("Air Temp (C): {t} Soil Moisture: {h} fan: {f}\n", ["Air Temp (C)", "Soil Moisture"]),
        ("acc: {t}, {h}\nfan: {f}\n", ["acc", "acc_2"]),
        ("T: {t} C\nT: {h} F\nfan: {f}\n", ["T (C)", "T (F)"]),
        ("Accel: X={t}\nGyro: X={h}\nfan: {f}\n", ["Accel X", "Gyro X"]),
        ('{{"acc": {{"x": {t}}}, "v": [{h}], "fan": "{f}"}}\n', ["acc_x", "v_1"]),
        *(
            (form + "\n", ["column_1", "column_2"])
            for form in ["{t},{h},{f};", "({t}, {h}, '{f}')", r"b'{t},{h},{f}\r\n'", "{t} °C, {h}%, {f}"]
        ),
        ("[2025-03-01 10:00:{n:02}.250] {t},{h},{f}\n", ["column_1", "column_2"]),
        ("Sample {n}: {t}, {h}, {f}\n", ["column_2", "column_3"]),
        ("[10{n:02}0] {t},{h},{f}\n", ["column_2", "column_3"]),
        ("2025-03-01 10:00:{n:02} {t},{h},{f}\n", ["column_2", "column_3"]),
        ("2025/3/1 (Saturday) 18:0:{n},{t},{h},{f}\n", ["column_2", "column_3"]),
        ("Sat 18:{n}:5,{t},{h},{f}\n", ["column_2", "column_3"]),
        ("temp\t{t}\nhum\t{h}\nfan\t{f}\n", ["temp", "hum"]),
        ("10:00:{n:02},temp,{t}\n10:00:{n:02},hum,{h}\n10:00:{n:02},fan,{f}\n", ["temp", "hum"]),
        ("18:0:{n},{t},{h},{f}\n", ["column_2", "column_3"]),
        ("20250301_1800{n:02},{t},{h},{f}\n", ["column_2", "column_3"]),
    ],
)
def test_other_ways_to_print_a_row(write, form, names):
    assert_read(read_table(write(log(form))), names)


def test_named_values_may_have_decimal_commas(write):
    assert_read(read_table(write(log("temp: {t}\nhum: {h}\nfan: {f}\n").replace(".", ","))), ["temp", "hum"])


def test_a_log_may_begin_and_end_inside_a_record(write):
    text = "hum: 1\nfan: on\n\n" + log("temp: {t}\nhum: {h}\nfan: {f}\n\n") + "temp: 2"
    assert_read(read_table(write(text)), ["temp", "hum"])


def test_a_reading_that_was_not_printed_is_missing(write):
    table = read_table(write(log("temp: {t}\nhum: {h}\nfan: {f}\n").replace("temp: -3.5", "Sensor failed")))
    assert_allclose(table.features["temp"][:4], [20.5, 21.25, np.nan, 19.75])
    assert table.features["hum"].tolist() == HUM


def test_a_single_record_can_be_predicted(write):
    table = read_table(write(log("temp: {t}\nhum: {h}\nfan: {f}\n")))
    assert read_like(table, write("hum: 5\ntemp: 7\nfan: on\n")).features.iloc[0].tolist() == [7, 5]


def test_details_above_a_table_are_not_records(write):
    details = "".join(f"Setting {name}: 1\n" for name in "abcdefghijklmnop")
    assert_read(read_table(write(details + "temp,hum,fan\n" + log("{t},{h},{f}\n"))), ["temp", "hum"])


def test_broken_json_is_named_unless_it_ends_the_log(write):
    text = log('{{"temp": {t}, "hum": {h}, "fan": "{f}"}}\n')
    assert_read(read_table(write(text + '{"temp": 2', "log.json")), ["temp", "hum"])
    assert_read(read_table(write(f"[{text.strip().replace(chr(10), ',')}]", "log.json")), ["temp", "hum"])
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        read_table(write(text.replace("-3.5", "-3.5x")))


@pytest.mark.parametrize(
    ("header", "form", "names"),
    [
        ("temp,hum", "{t},{h},{f}", ["temp", "hum"]),
        ("millis,temp,hum", "10{n:02}0,{t},{h},{f}", ["temp", "hum"]),
        ("temp,hum,fan", "0.{n:02},{t},{h},{f}", ["temp", "hum"]),
        ("temp,hum,fan", "10:00:{n:02},{t},{h},{f}", ["temp", "hum"]),
        ("date,temp,hum,fan", "1{n:02},2025-03-01 10:{n:02},{t},{h},{f}", ["temp", "hum"]),
        ("T [C] H [%] fan ", "{t}\t{h}\t{f}", ["T [C]", "H [%]"]),
        ("T [C] H [%] fan", "{t} {h} {f}", ["T [C]", "H [%]"]),
        ("air temp, hum, fan", "{t};{h};{f}", ["air temp", "hum"]),
        ("# temp hum fan", "{t},{h},{f}", ["temp", "hum"]),
        ("# working on this", "{t},{h},{f}", ["column_1", "column_2"]),
        ("Sensor is ready", "{t},{h},{f}", ["column_1", "column_2"]),
    ],
)
def test_each_name_stands_over_its_own_column(write, header, form, names):
    assert_read(read_table(write(f"{header}\n" + log(form + "\n"))), names)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("temp,hum,fa20.5,41,on", "{t},{h},{f}"),
        ("time,temp,hum,fan", "{t},{h},{f}"),
        ("a,b", "{t},{h},{t}"),
        ("temp,state", "{h},5,{f}"),
    ],
)
def test_a_header_that_fits_no_way_is_blamed_and_the_advice_works(write, header, form):
    path = write(f"# logger 1.0\n{header}\n" + log(form + "\n"))
    with pytest.raises(InputError, match=r"line 2 has \d names for rows of 3.*`skip_bad_lines=True`"):
        read_table(path)
    assert read_table(path, dialect=Dialect(skip_bad_lines=True)).features.shape == (12, 2)


def test_naming_the_label_does_not_excuse_a_name_too_many(write):
    with pytest.raises(InputError, match="4 names for rows of 3"):
        read_table(write("time,temp,hum,fan\n" + log("{t},{h},{f}\n")), "hum")


def test_skipping_is_not_advised_where_it_would_lose_most_rows(write):
    with pytest.raises(InputError, match="line 402 has 2 fields") as refusal:
        read_table(write("a,b,y\n" + "1,2,x\n" * 400 + "1,x\n" * 1000))
    assert "skip_bad_lines" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("at", "%Y-%m-%d %H:%M:%S.%f"),
        ("at", "%Y-%m-%dT%H:%M:%S+01:00"),
        ("at", "%d.%m.%Y %H:%M:%S"),
        ("at", "%m/%d/%Y %I:%M:%S %p"),
        ("at", "%H:%M:%S %d/%m/%Y"),
        ("at", "%a %b %d %H:%M:%S %Y"),
        ("at", "%H:%M:%S"),
        ("at", "%Y%m%d_%H%M%S"),
        ("at", "%Y%m%d%H%M%S"),
        ("at", lambda n: 1_740_000_000_000 + 2000 * n),
        ("millis", lambda n: 500 + 2000 * n),
        ("time[us]", lambda n: 2_000_000 * n),
        ("Time (s)", lambda n: 0.5 + 2 * n),
        ("time", lambda n: f"{2000 * n} ms"),
    ],
)
def test_a_clock_gives_seconds(write, name, spelling):
    moments = pd.date_range("2025-03-01 23:59:50", periods=12, freq="2s")
    stamps = map(spelling, range(12)) if callable(spelling) else moments.strftime(spelling)
    path = write(
        f"{name},x,y\n" + "".join(f"{at},{t},{f}\n" for at, t, f in zip(stamps, TEMP, FAN, strict=True))
    )
    table = read_table(path)
    assert (table.left_out, table.ordered) == ({name: "a timestamp"}, True)
    assert_allclose(np.diff(table.times), 2)
    assert_allclose(read_like(table, path).times, table.times)


def test_a_clock_of_unknown_unit_gives_no_seconds(write):
    table = read_table(write("time,temp,hum,fan\n" + log("5{n:02}0,{t},{h},{f}\n")))
    assert (table.times, table.ordered) == (None, True)


def test_the_serial_monitors_stamps_are_a_clock(write):
    table = read_table(write(log("10:42:{n:02}.100 -> {t},{h},{f}\n")))
    assert table.ordered
    assert_allclose(np.diff(table.times), 1)


def test_units_come_from_names_a_row_of_units_or_the_cells(write):
    text = "a [mg],b,c,d(x),y\n-,[Pa],-,-,-\n" + log("{t},{h},{t} V,{h},{f}\n")
    assert read_table(write(text)).units == {"a [mg]": "mg", "b": "Pa", "c": "V"}


def test_a_time_before_one_decimal_comma_makes_two_columns(write):
    table = read_table(write(log("10:00:{n:02}\t{t}\n").replace(".", ",")), keep=[1])
    assert table.label.tolist() == TEMP


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("03/01/2025 10:00:{n:02} {t}C, {h}%, {f}\n", ["column_2", "column_3"]),
        ("1.Mar.2025,10:00:{n},{t},{h},{f}\n", ["column_3", "column_4"]),
        ("{t},C,{h},%,{f}\n", ["column_1", "column_2"]),
        ("{t},{h},{f}\n2 probes were found.\n", ["column_1", "column_2"]),
    ],
)
def test_what_a_sketch_prints_beside_its_readings_is_no_feature(write, form, names):
    assert_read(read_table(write(log(form))), names)


def test_each_putty_session_is_a_recording(write):
    session = "=~=~=~=~= PuTTY log 2025.03.01 10:00:00 =~=~=~=~=\n" + log("{t} {h} {f}\n")
    assert read_table(write(session * 2)).recordings.tolist() == [0] * 12 + [1] * 12


def test_a_weather_loggers_four_header_lines(write):
    top = "TOA5,Roof,CR300,17,Std.10,CPU:roof,99,Hourly\nTIMESTAMP,temp,hum,fan\nTS,Deg C,%,\n,Avg,Smp,Smp\n"
    table = read_table(write(top + log("2025-03-01 {n:02}:00:00,{t},{h},{f}\n")))
    assert_read(table, ["temp", "hum"])
    assert table.units == {"temp": "Deg C", "hum": "%"}


@pytest.mark.parametrize("top", ["", "=~=~=~= PuTTY log =~=~=~=\n"])
@pytest.mark.parametrize("cut", ["hum: 1\nfan: on\n{}", "fan: on\n{}", "{}temp: 2\n", "{}temp: 2\nhum: 1"])
def test_with_no_gaps_a_class_shows_where_records_end(write, top, cut):
    text = top + cut.format(log("temp: {t}\nhum: {h}\nfan: {f}\n"))
    assert_read(read_table(write(text)), ["temp", "hum"])


def test_records_that_could_be_cut_at_either_end_are_asked_about(write):
    text = log("temp: {t}\nhum: {h}\n") + "temp: 2\n"
    with pytest.raises(InputError, match="first or its last record is cut off"):
        read_table(write(text))
    assert read_table(write("Sensor ready\n" + text)).label.tolist() == HUM


def test_a_value_that_runs_into_the_next_name_is_not_lost_unseen(write):
    with pytest.raises(InputError, match="names that change"):
        read_table(write(log("temp: {t}, fan: {f}, Humidity {h}Loop time: {n}\n")))


LONG = "2025-03-01 10:{n:02}:00,temp,{t},C,{f}\n", "2025-03-01 10:{n:02}:00,hum,{h},%,{f}\n"


@pytest.mark.parametrize(
    "rows",
    [log(LONG[0] + LONG[1]), log(LONG[0]) + log(LONG[1]), log(LONG[0] + LONG[1].replace(":00,", ":01,"))],
    ids=["in turns", "one sensor after another", "a time for each reading"],
)
def test_a_row_for_each_reading_becomes_a_column_for_each_sensor(write, rows):
    path = write("time,sensor,value,unit,fan\n" + rows)
    table = read_table(path)
    assert_read(table, ["temp", "hum"])
    assert_allclose(np.diff(table.times), 60)
    assert_read(read_like(table, path), ["temp", "hum"])
    assert len(read_like(read_table(path, keep=["sensor"]), path).label) == 24


def test_readings_that_share_no_times_are_not_lined_up(write):
    rows = log("sensor.temp,{t},2025-03-01T10:{n:02}:07Z\n") + log(
        "sensor.hum,{h},2025-03-01T10:{n:02}:31Z\n"
    )
    path = write("entity_id,state,last_changed\n" + rows)
    with pytest.raises(InputError, match=r'share no times.*`label="state"`'):
        read_table(path)
    assert read_table(path, "state").label.tolist() == TEMP + HUM


def test_sensors_with_a_label_each_stay_in_rows(write):
    rows = log("10:00:{n:02},north,{t},{f}\n10:00:{n:02},south,{h},on\n")
    assert len(read_table(write("time,sensor,value,fan\n" + rows)).label) == 24


def test_the_end_of_a_row_with_units_is_no_header(write):
    assert_read(read_table(write("7%,on\n" + log("{t}C,{h}%,{f}\n"))), ["column_1", "column_2"])


def test_a_first_row_with_a_garbled_unit_is_no_header(write):
    with pytest.raises(InputError, match="line 1: column 'column_1' has '0bs'"):
        read_table(write("0bs,7.5V,2.5A\n" + log("{t}lbs,{h}V,{t}A\n")))
