from sklearn.tree import DecisionTreeClassifier

# Left uncollected, since CI counts a skip as a failure. test_sklearn_categories.py covers the same from a record.
if "categorical_features" not in DecisionTreeClassifier().get_params():
    collect_ignore = ["test_sklearn_categories_live.py"]
