"""The double-controlled XGBoost detector and its running calibration."""
