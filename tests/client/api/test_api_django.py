"""A Django QuerySet as the source of a call."""

from django_site import run_django

QUERYSETS = r"""
import datetime, decimal, uuid
import psycopg, pgclust
from django.contrib.postgres.fields import ArrayField
from django.db import connection, models, transaction
from django.db.models import Count, F, Q, Value
from django.db.models.functions import Left
from pgclust.api.querysets import compile_queryset

HOSTILE = "x' OR true; -- %s %(a)s $1 \\ é"
NOW = datetime.datetime(2020, 1, 2, 12, tzinfo=datetime.UTC)


class Place(models.Model):
    x = models.FloatField(db_column="X")
    name = models.TextField(default="plain")
    price = models.DecimalField(max_digits=5, decimal_places=2, null=True)
    facts = models.JSONField(null=True)
    tags = ArrayField(models.TextField(), null=True)
    token = models.UUIDField(null=True)
    seen = models.DateTimeField(null=True)
    raw = models.BinaryField(null=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True)

    class Meta:
        app_label = "shops"
        ordering = ["name"]


with connection.schema_editor() as editor:
    editor.create_model(Place)
places = Place.objects
places.bulk_create(Place(id=n, x=n) for n in range(1, 5))
odd = {"price": "0.10", "facts": [{"a": 1}], "tags": ["a,b", '"'], "token": uuid.UUID(int=7), "raw": b"\0\\'"}
places.create(id=5, x=50, name=HOSTILE, seen=NOW, parent_id=1, **odd)
db = pgclust.connect(connection.connection)

for queryset in [
    *(places.filter(**{name: value}) for name, value in odd.items()),
    places.filter(name=HOSTILE),
    places.filter(name__contains="; -- %s"),
    places.filter(id__in=[5, 2**40], x__gt=4.5),
    places.filter(id__gt=4.5, price__lt=decimal.Decimal("0.11")),
    places.alias(half=F("id") / Value(2.0)).filter(half=2.5),
    places.alias(half=F("id") / 2, rest=F("id") % 2).filter(half=2, rest=1),
    places.alias(first=Left("name", 1)).filter(first="x"),
    places.filter(facts__0__a=1),
    places.filter(facts__0={"a": 1}),
    places.filter(facts__contains=[{"a": 1}]),
    places.filter(tags__contains=['"']),
    places.filter(seen__date=NOW.date(), seen__lt=F("seen") + datetime.timedelta(hours=1)),
    places.filter(parent__in=places.filter(x=1)),
    places.filter(Q(id__in=[]) | Q(parent__name="plain")),
    places.order_by("-x")[:1],
]:
    assert [place.id for place in queryset] == [5], queryset.query
    assert db.dbscan(queryset, "X", eps=1).id.tolist() == [5], queryset.query

for empty in places.none(), places.filter(id__in=[]):
    assert len(db.dbscan(query=empty, features="X", eps=1)) == 0

groups = places.annotate(pair=F("id") / 2).values("pair").annotate(n=Count("*")).order_by("pair")
assert sorted(db.dbscan(groups, "n", eps=1, id_column="pair").id) == [0, 1, 2]

values = ["first"]
assert compile_queryset(places.filter(name=HOSTILE).order_by(), values).endswith('"name" = $2')
assert values == ["first", HOSTILE]

near = places.filter(x__lt=10)
assert db.label(near, "X", eps=1, min_points=2, output_table="near").rows == 4
assert near._result_cache is None

# Two columns called id must not be taken for one another.
try:
    db.dbscan(places.select_related("parent"), "X", eps=1)
except psycopg.Error as error:
    assert "more than once" in str(error) or "ambiguous" in str(error), error
else:
    raise AssertionError("no error")
"""


def test_a_queryset_finds_the_rows_that_django_finds(dsn, tmp_path):
    run_django(tmp_path, dsn, QUERYSETS)
